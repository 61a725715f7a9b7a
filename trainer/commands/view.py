"""`clozeprobe view`: saves a view of the papers' results to a wandb project."""

import itertools
import os
from importlib.util import find_spec

import wandb

from trainer.config.settings import PROJECT, ViewSettings
from trainer.errors import ClozeprobeError, cause_of
from trainer.runs.wandb_session import is_logged_in, own_mode

_RUNS_READ = 200  # the newest; they tell which panels have something to show


def run(settings: ViewSettings) -> None:
    if not find_spec("wandb_workspaces"):
        raise ClozeprobeError('A saved view needs wandb-workspaces. In the checkout, run: pip install ".[view]"')
    if mode := own_mode(wandb):
        raise ClozeprobeError(f"A view is saved on wandb's server, and wandb is {mode}. Run `wandb online` first.")
    if not is_logged_in(wandb):
        raise ClozeprobeError("A view is saved on wandb's server. Run `wandb login` first.")
    from trainer.runs.wandb_view import workspace

    project = settings.project or os.environ.get("WANDB_PROJECT") or PROJECT
    try:
        api = wandb.Api()
        entity = settings.entity or api.settings["entity"] or api.default_entity
        runs = itertools.islice(api.runs(f"{entity}/{project}", order="-created_at", lazy=False), _RUNS_READ)
        keys = {key for logged in runs for key in logged.summary_metrics}
        view = workspace(entity, project, settings.name, keys)
        address = view.save().url if view.sections else None
    except Exception as error:  # wandb has many kinds, with no common base
        raise ClozeprobeError(f"wandb did not save the view in {project}: {cause_of(error)}") from error
    if not address:
        raise ClozeprobeError(f"{entity}/{project} has no results to show. Log or `wandb sync` a run first.")
    print(address)
