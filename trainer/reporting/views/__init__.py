"""The page of each study, built from its run folder alone."""

from trainer.reporting.folder import RunFolder
from trainer.reporting.page import Page
from trainer.reporting.views import accent, recursion, repetition, sentences, training
from trainer.reporting.views.common import cautions

_VIEWS = {
    "sentences": sentences.page,
    "corruptions": sentences.page,
    "recursion": recursion.page,
    "repetition": repetition.page,
    "accent": accent.page,
    "classification": training.page,
}


def page_of(run: RunFolder) -> Page:
    page = _VIEWS[run.record["study"]](run)
    page.cautions = cautions(run) + page.cautions
    page.notices, page.signatures = run.record["notices"], run.record["signatures"]
    return page
