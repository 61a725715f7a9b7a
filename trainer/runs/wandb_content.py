"""What a wandb run holds beside its metrics: its name, tags and config, its tables and charts, and its artifacts."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.paths import MODELS_HOME
from trainer.corpora.items import ALL
from trainer.reporting.cells import curve_names, display_names, short_names
from trainer.runs.record import Record

STEP = "trainer/global_step"  # under which WandbLogger logs Lightning's step
SERIES_X = "series_x"
MAX_ROWS = 10_000  # wandb cuts a longer table without a word
_LONGEST_TAG = 64
_DATA_NAMED = 2


def description(record: Record, subject: str, seed: int | None, varied: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arguments of `wandb.init` that tell a run from others. Its `subject` is a model, or a corpus."""
    settings = record.settings
    models = [entry.model for entry in record.models]
    name = display_names(models)[subject] if subject in models else short_names([subject])[subject]
    data = [name for name in short_names(settings["data"]).values() if name] or ["generated"]
    data_name = " + ".join(data[:_DATA_NAMED]) + (f" + {len(data) - _DATA_NAMED}" if data[_DATA_NAMED:] else "")
    languages = (record.language or "").split()

    config = {key: value for key, value in settings.items() if key not in ("models", "seeds", "wandb", MODELS_HOME)}
    config |= {"study": record.study, "language": record.language, "data_name": data_name}
    config |= {"data_hash": record.data_hash, "data_seed": settings["seed"], "name": name}
    if subject in models:
        config |= {"model": subject, "revision": record.revision(subject)}
    elif not models:
        config["data_name"] = name
    config |= varied
    if seed is not None:
        config["seed"] = seed

    parts = [name, record.study, *([data_name] if models else [])]
    parts += [f"{key}={value}" for key, value in varied.items()]
    controls = ["shuffled"] if settings.get("shuffle_words") else []
    parts += [*controls, f"seed {config['seed']}"]
    tags = [name, record.study, *languages, *data, *controls, f"seed {config['seed']}"]
    tags += ["demonstration"] if record.demonstration else []
    return {
        "name": ", ".join(parts),
        "tags": list(dict.fromkeys(tag[-_LONGEST_TAG:] for tag in tags)),
        "config": config,
        "group": record.id,
        "job_type": record.command,
    }


def with_example_ids(examples: pd.DataFrame) -> pd.DataFrame:
    """Returns the examples under an `id` that is the same in every run on their data.

    Of more than a table holds, it keeps those whose ids hash lowest, so that two runs keep the same ones.
    """
    ids = examples["item_id"].astype(str)
    if "condition" in examples:
        ids = ids.where(examples["condition"] == ALL, ids + "/" + examples["condition"])
    # A word or a region is told from the others of its text by its place.
    repeat = ids.groupby(ids).cumcount()
    ids = ids.where(repeat == 0, ids + "/" + (repeat + 1).astype(str))
    table = examples.drop(columns=["model", "id"], errors="ignore").reset_index(drop=True)
    table.insert(0, "id", ids.to_numpy())
    hashes = table["id"].map(lambda name: hashlib.sha256(name.encode()).hexdigest())
    return table.loc[hashes.sort_values().index[:MAX_ROWS].sort_values()]


def table(wandb: Any, frame: pd.DataFrame) -> Any:
    """Returns a wandb table, in which a missing cell is empty whatever its column's type."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return wandb.Table(columns=list(map(str, frame.columns)), data=rows)


def bar_charts(wandb: Any, bars: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Returns a chart of each measure that has a value, with a bar for each model."""
    charts = {}
    for measure, values in bars.items():
        names = display_names(values)
        rows = [[names[model], float(value)] for model, value in values.items() if not pd.isna(value)]
        if rows:
            values_table = wandb.Table(["model", "value"], rows)
            chart = wandb.plot.bar(values_table, "model", "value", title=measure, split_table=True)
            charts[f"charts/{_safe(measure)}"] = chart
    return charts


def series_rows(series: pd.DataFrame) -> list[dict[str, float]]:
    """Returns what to log at each x of a series, in order."""
    names = curve_names(series["curve"].unique())
    rows: dict[float, dict[str, float]] = {}
    for row in series.dropna(subset="value").sort_values("x", kind="stable").to_dict("records"):
        # A star in a key is a wildcard to wandb.
        key = "/".join(filter(None, ["series", row["measure"], names.get(row["curve"], "").replace("*", "N")]))
        rows.setdefault(row["x"], {SERIES_X: row["x"]})[key] = row["value"]
    return list(rows.values())


def artifact(wandb: Any, name: str, kind: str, files: Iterable[Path]) -> Any:
    made = wandb.Artifact(_safe(name, "-"), type=kind)
    for path in files:
        # The run folder keeps the files as they are, so wandb needs no copy of its own.
        made.add_file(str(path), policy="immutable", skip_cache=True)
    return made


def _safe(name: str, filler: str = "_") -> str:
    return re.sub(r"[^A-Za-z0-9]", filler, name)[:100]
