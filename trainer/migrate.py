"""Brings what an earlier release stored up to date, as it is read. The files themselves stay as they are.

No other file knows of an earlier release. Each function takes what was read, and returns what this release would have
stored. Releases 0.1.0 to 0.4.0 all wrote format 1, so within that, what is missing tells which one it was. A config,
a checkpoint and a fit's record have no version, and are always told in that way.

A migration describes a past release, so it calls none of today's code. Nor does it import torch or pandas at the top,
since a config is read before they are.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2

# Every config that a run saved has all the settings of its release, and so these. People write only a few.
_IN_EVERY_SAVED_CONFIG = {"skip_invalid", "skip_unavailable", "negatives", "columns.split", "wandb.entity"}
_IN_EVERY_TRAINING_CONFIG = set(
    "data skip_invalid models limit seed language negatives columns trainer epochs batch_size lr eps weight_decay "
    "warmup clip select patience class_weights seeds rule one_class shuffle_words val_fraction test_fraction".split()
)
_UNTOUCHED_ADAPT = {"adapt.mask_rate": 0.25}
_ORDER_NAMES = {"adjective": "adjective_noun"}  # as they were, and as they are
_TABLE = re.compile(r"^hf:|\.([ct]sv|xls[xm]|(nd)?jsonl?|parquet)(\.gz)?$", re.IGNORECASE)
_ORIGINALS = {"to_english": "other", "from_english": "english"}  # by the direction of the edit
TEXT_COLUMNS = ("direction", "verdict")  # that today's tables do not have

# All the names that 0.1.0 wrote: in a run's folder, and in that of an exported model.
_RUN_FILE = re.compile(
    r"(scores|words|summary|contrasts|pairs|ratios|matched_pairs|regressions|extremes|repetition|examples|metrics"
    r"|steps|predictions|baselines|results|breakdown|test_pairs)\.csv|(scores|tokens)\.parquet"
    r"|config\.yaml|report\.html|wandb"
    r"|tables/(order|pronoun|accent|(pronoun|breakdown)_accent|breakdown|corpus_ratio|counts|summary|table[123]|pairs"
    r"|harder_tests|regressions|extremes|pair_accuracy|sampled|conditions|models|epochs_\d+|results|tests|confusion)"
    r"\.(tex|md)|figures/(accent|distributions|nested_minus_flat|pairs|loss)\.(pdf|svg)"
)
_MODEL_FILE = re.compile(
    r"(config|generation_config|training|tokenizer|tokenizer_config)\.json|model[\w.-]*\.safetensors(\.index\.json)?"
    r"|chat_template\.jinja"
)
_NINETY_OF_NINETY_FIVE = 0.8392  # the width of a normal 90% interval, over that of a 95% one


def has_every_setting(values: dict[str, Any]) -> bool:
    """Tells whether a run saved this config. Up to 0.4.0, one had the settings of every study or job."""
    return values.keys() >= _IN_EVERY_SAVED_CONFIG


def config(values: dict[str, Any]) -> dict[str, Any]:
    """Returns a config's values, by dotted key. Only one that a run saved is changed."""
    if not has_every_setting(values):
        return values
    values = dict(values)
    adapt = {key: value for key, value in values.items() if key.startswith("adapt.") and value is not None}
    if adapt and "job" not in values:  # 0.2.0 took any adapt setting to name that job
        values["job"] = "classifier" if adapt == _UNTOUCHED_ADAPT else "adapt"
    options = {key.removeprefix("trainer."): values.pop(key) for key in list(values) if key.startswith("trainer.")}
    values |= _moved_from_lightning(options, is_training="epochs" in values)
    values |= {f"trainer.{key}": value for key, value in options.items()}
    if values.get("study") == "atlas":
        values.setdefault("atlas.both_directions", False)
    has_tables = any(_TABLE.search(str(name)) for name in values.get("data") or ())
    if values.get("atlas.orders") and not has_tables:  # a table has its own names
        values["atlas.orders"] = [_ORDER_NAMES.get(name, name) for name in values["atlas.orders"]]
    return values


def record(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns the content of the run.json in a folder. Its `format_version` stays, since the tables are of that one."""
    is_whole = stored.keys() >= {"command", "study", "models", "seeds"}  # else its reader says what is missing
    if stored["format_version"] == FORMAT_VERSION or not is_whole:
        return stored
    added = _facts_of_format_1(stored)
    if "files" not in stored:  # 0.1.0 kept neither its files' names nor its settings here
        added["files"] = unlisted_files(folder) + _fit_files(stored, folder)
    settings = stored.get("settings") or _config_in(folder, stored["command"])
    if settings and stored["command"] == "train":
        settings = {"job": "classifier" if stored["study"] == "classification" else stored["study"]} | settings
    if settings.get("trainer"):
        options = dict(settings["trainer"])
        settings = settings | _moved_from_lightning(options, stored["command"] == "train") | {"trainer": options}
    if stored["study"] == "classification":  # the setting always held
        added["select"] = settings.get("select", "val_mcc")
    return added | stored | {"settings": settings}


def unlisted_files(folder: Path) -> list[str]:
    """Returns what a folder holds under the names that runs wrote before they listed their files."""
    present = [path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("[tf]*/*"))]
    return sorted(filter(_RUN_FILE.fullmatch, present))


def table(name: str, stored: "pd.DataFrame", format_version: int) -> "pd.DataFrame":
    """Returns one of a run's tables, by its file's name without the ending."""
    if format_version == FORMAT_VERSION:
        return stored
    if name in ("contrasts", "pairs", "correlations") and "n_units" not in stored:  # up to 0.2.0, each item was one
        stored = stored.assign(n_units=stored["n"])
    if name == "ratios" and "n_units" not in stored:
        stored = stored.assign(n_units=stored[["n_english", "n_other"]].min(axis=1))
    if name == "tilts":
        stored = stored.assign(beyond_drift=float("nan"))
    if name in ("pull", "orders_left_out") and "sd_cells" in stored:  # an atlas's, which asked for no skill
        stored = stored.assign(has_skill=True)
    if name == "rates" and "group" not in stored:
        stored = stored.assign(group="all")
    if name in ("verdicts", "origins"):
        stored = _with_reasons(stored if "conclusion" in stored else _with_conclusions(stored))
    if name == "matched_pairs" and "original" not in stored:
        stored = stored.assign(original=stored["direction"].replace(_ORIGINALS))
    if name in ("contrasts", "pairs"):
        for direction, original in _ORIGINALS.items():
            stored = stored.assign(
                group=stored["group"].str.replace(f"/{direction}$", f"/original_{original}", regex=True)
            )
    if name == "contrasts" and "tier" in stored:
        stored = stored.assign(tier=stored["tier"].replace("direction", "original"))
    return stored


def empty_tables(study: str, format_version: int) -> dict[str, list[str]]:
    """Returns the columns of each table that a study has today, and that such a run may lack."""
    if format_version == 1 and study == "rates":
        return {"pull": ["data", "reference", "kind", "scope", "pull"]}
    return {}


def fit_record(stored: dict[str, Any], revision: str) -> dict[str, Any]:
    """Returns the content of a training.json. 0.1.0 kept no hash of the model, so its present `revision` is trusted."""
    return {"revision": revision} | stored


def checkpoint(stored: dict[str, Any], datamodule: str, patience: int | None, tensor: Callable[[float], Any]) -> None:
    """Adds to a fit's checkpoint what its datamodule and EarlyStopping save. Up to 0.4.0, only its history tells.

    `datamodule` is the name of that class, and `tensor` is torch's.
    """
    if datamodule in stored:
        return
    if datamodule == "AcceptabilityDataModule":
        stored["state_dict"]["_extra_state"] = 0.0  # the classifier's threshold, which each validation sets anew
    history = stored["callbacks"]["History"]
    epochs = history["epochs"]
    batches = sum(step["epoch"] > len(epochs) for step in history["steps"])
    stored[datamodule] = {"epoch": len(epochs), "batches": batches}
    for key, mode, choose in (("val/mcc", "max", max), ("val/loss", "min", min)):
        values = [row.get(key.replace("/", "_")) for row in epochs]
        if patience and values and None not in values:
            stored["callbacks"]["EarlyStopping" + repr({"monitor": key, "mode": mode})] = {
                "best_score": tensor(choose(values)),
                "wait_count": len(values) - 1 - values.index(choose(values)),
                "stopped_epoch": 0,
                "patience": patience,
            }


def best_model_digests(callbacks: dict[str, Any]) -> dict[str, str]:
    """Returns the checksums of a fit's best model, from the states of a checkpoint's callbacks. 0.1.0 kept none."""
    return dict(callbacks["Keeper"]["digests"]) if "Keeper" in callbacks else {}


def base_revision(adapter: Path) -> str | None:
    """Returns the hash that an adapter's base had in training. Up to 0.4.0, only the run around it has that."""
    with suppress(OSError, ValueError, TypeError, KeyError, StopIteration):
        trained = json.loads((adapter / "training.json").read_bytes())["model"]
        entries = json.loads((adapter.resolve().parent.parent / "run.json").read_bytes())["models"]
        entry = next(entry for entry in entries if entry["model"] == trained)
        revision = str(entry.get("base", entry["revision"])).rpartition("@")[2]
        return revision if revision.startswith("sha256:") else None
    return None


def _facts_of_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns what a study records today, as it was before it was recorded."""
    if stored["study"] == "rates":
        return {"fixed": [], "resampled": "sentences", "parsed": False}
    if stored["study"] == "adapt":  # its pairs' ids hold their order's name
        return {"order_names": {name: earlier for earlier, name in _ORDER_NAMES.items()}}
    if stored["study"] == "accent" and "constructions" in stored:
        forms = {name: f"the English-like form of {name}" for name in stored["constructions"]}
        return {"english_forms": forms, "reference": stored["models"][0]["model"]}
    return {}


def _moved_from_lightning(options: dict[str, Any], is_training: bool) -> dict[str, Any]:
    """Takes out of a Trainer's options those that overruled a setting of ours, and returns them as that setting."""
    moved = {}
    if "max_epochs" in options:
        epochs = options.pop("max_epochs")
        moved["epochs"] = options.get("max_steps") if epochs in (None, -1) else epochs  # an epoch has a step at least
    if "gradient_clip_val" in options:
        moved["clip"] = options.pop("gradient_clip_val") or 0
    return moved if is_training else {}


def _config_in(folder: Path, command: str) -> dict[str, Any]:
    """Returns the settings in a run's config.yaml; or none, if that is missing or has lost some."""
    with suppress(OSError, ValueError, TypeError, yaml.YAMLError):
        settings = dict(yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8-sig")))
        if command != "train" or settings.keys() >= _IN_EVERY_TRAINING_CONFIG:
            return settings
    return {}


def _fit_files(stored: dict[str, Any], folder: Path) -> list[str]:
    """Returns the checkpoints and the exported files of 0.1.0's fits."""
    names = []
    for place, entry in enumerate(stored["models"], 1):
        control = "random:" if entry["model"].startswith("random:") else ""
        short = control + re.sub(r"^[^@]*/(?=[^/])", "", entry["model"].removeprefix(control).rstrip("/"))
        safe = re.sub(r"[^\w.-]+", "-", short, flags=re.ASCII).strip(".-")[-80:] or "model"
        for seed in stored["seeds"].get("fits", []):
            for fit in (f"{safe}-seed{seed}", f"{place}-{safe}-seed{seed}"):  # numbered where two were alike
                exported = [path.name for path in (folder / "models" / fit).glob("*")]
                names += [f"models/{fit}/{name}" for name in exported if _MODEL_FILE.fullmatch(name)]
                names.append(f"checkpoints/{fit}")
    return names


def _with_conclusions(verdicts: "pd.DataFrame") -> "pd.DataFrame":
    """Returns 0.2.0's verdicts with the conclusions that their 95% intervals give, when narrowed to 90%."""
    is_controlled = verdicts["controlled"].notna()
    low = verdicts["controlled_ci_low"].where(is_controlled, verdicts["ci_low"])
    high = verdicts["controlled_ci_high"].where(is_controlled, verdicts["ci_high"])
    middle = (low + high) / 2
    half_width = (high - low) / 2 * _NINETY_OF_NINETY_FIVE
    smallest = verdicts["method"].map(lambda method: 0.02 if method == "corpus_ratio" else 0.2)

    is_judged = ~verdicts["verdict"].isin(["too_few", ""])
    is_absent = is_judged & (middle.abs() + half_width < smallest)
    is_called = verdicts["verdict"].isin(["accent", "reverse"]) & (verdicts["controlled"].abs() >= smallest)
    conclusion = verdicts["verdict"].where(is_called, is_absent.map({True: "absent", False: "inconclusive"}))
    needed = (verdicts["n"] * (verdicts["detectable"] / smallest) ** 2).map(lambda count: float(f"{count:.2g}"))
    more_would_help = is_judged & (conclusion == "inconclusive") & (needed > verdicts["n"])
    return verdicts.assign(conclusion=conclusion, smallest_effect=smallest, n_needed=needed.where(more_would_help))


def _with_reasons(verdicts: "pd.DataFrame") -> "pd.DataFrame":
    """Returns the rows with the reason for each conclusion, which their `verdict` told."""
    doubts = {"": "no_original", "none": "not_significant", "accent": "small", "reverse": "small"}
    reason = verdicts["verdict"].replace(doubts)
    reason = reason.mask((verdicts["verdict"] == "none") & (verdicts["p_adjusted"] < 0.05), "shares_disagree")
    reason = reason.mask(verdicts["conclusion"].isin(["accent", "reverse"]), "confirmed")
    return verdicts.assign(reason=reason.mask(verdicts["conclusion"] == "absent", "equivalent"))
