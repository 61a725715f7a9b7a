"""The saved view of a wandb project: the results side by side, the loss curves by model, and the examples."""

import re
from collections.abc import Collection

import wandb_workspaces.reports.v2 as wr
import wandb_workspaces.workspaces as ws

from trainer.runs.wandb_content import STEP

_RESULTS = re.compile(r"test/(mcc|accuracy|preference)|.*/mean|.*/overall/accuracy|pull/.*/all")
_CURVES = {
    "train/loss": "Training loss at each step",
    "train/epoch_loss": "Training loss of each epoch",
    "val/loss": "Validation loss",
    "val/accuracy": "Validation accuracy",
    "val/mcc": "Validation MCC",
    "held_out/preference": "Preference for the English-like form",
}
_COLUMNS = ["config:model", "config:language", "config:data_name", "config:study", "config:seed"]


def workspace(entity: str, project: str, name: str, keys: Collection[str]) -> ws.Workspace:
    """Returns the view. It has a panel only for those `keys` that the project's runs have logged."""
    # A bar is one run: a mean over a model's runs would mix their data.
    bars = [wr.BarPlot(title=key, metrics=[key]) for key in sorted(keys) if _RESULTS.fullmatch(key)]
    curves = [_curve(key, title) for key, title in _CURVES.items() if key in keys]
    tables = [wr.WeavePanelSummaryTable(table_name="examples")] if "examples" in keys else []
    panels = {"Results": bars, "Curves by model": curves, "Examples": tables}
    return ws.Workspace(
        entity=entity,
        project=project,
        name=name,
        sections=[ws.Section(name=title, panels=shown, is_open=True) for title, shown in panels.items() if shown],
        settings=ws.WorkspaceSettings(x_axis=STEP),
        runset_settings=ws.RunsetSettings(pinned_columns=_COLUMNS),
    )


def _curve(key: str, title: str) -> wr.LinePlot:
    """Returns a line for each model, with a faint one for each of its runs."""
    return wr.LinePlot(
        title=title,
        x=STEP,
        y=[key],
        log_y=key.endswith("loss"),
        groupby="model",
        groupby_aggfunc="mean",
        groupby_rangefunc="samples",
    )
