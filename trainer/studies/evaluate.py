"""`clozeprobe evaluate`: choose the study, and run it."""

from trainer.config.settings import EvaluateSettings
from trainer.studies import repetition
from trainer.studies.accent import Accent
from trainer.studies.recursion import Recursion
from trainer.studies.sentences import Corruptions, Sentences
from trainer.studies.session import Session
from trainer.studies.study import Study

_STUDIES: dict[str, type[Study]] = {
    "sentences": Sentences,
    "corruptions": Corruptions,
    "recursion": Recursion,
    "accent": Accent,
}


def run(settings: EvaluateSettings) -> None:
    session = Session(settings, "evaluate", settings.study)
    if settings.study == "repetition":
        repetition.run(settings, session)
        return
    study = _STUDIES[settings.study](settings, session)
    items = study.read()
    session.intake.report()

    from trainer.studies.zero_shot import score_study  # torch, now that the data is known to be sound

    score_study(study, items)
