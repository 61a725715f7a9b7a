"""wandb: a run for each model and seed, grouped by invocation. A fault here never costs a result."""

import logging
import os
import secrets
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from trainer.errors import cause_of
from trainer.reporting.cells import short_names
from trainer.reporting.folder import RunFolder

_MAX_ROWS = 10_000  # wandb cuts a longer table without a word
_COMPARED = ("summary", "contrasts", "pairs", "ratios", "regressions", "extremes", "repetition", "results", "breakdown")


class Tracker:
    """A run stays open until the next one starts, so that the last can take the comparison."""

    def __init__(self, folder: RunFolder, notice: Callable[[str], None], enabled: bool) -> None:
        self._folder, self._notice = folder, notice
        self._options = folder.config["wandb"]
        self._mode = (self._options["mode"] or os.environ.get("WANDB_MODE")) if enabled else "disabled"
        self._wandb: Any = None
        self._run: Any = None
        self._offline: list[str] = []
        self._address = ""
        self._environment: dict[str, str | None] = {}

    @property
    def is_open(self) -> bool:
        return self._run is not None

    def start(self, model: str, seed: int | None = None) -> None:
        self.finish()
        if self._mode == "disabled":
            return
        with self._guarded():
            self._set_up()
            try:
                self._run = self._init(model, seed)
            except Exception as error:
                if self._mode == "offline":
                    raise
                self._notice(f"wandb cannot work online ({cause_of(error)}), so it logs offline.")
                self._mode = "offline"
                self._wandb.teardown()
                self._run = self._init(model, seed)
            if self._run.offline:
                self._offline.append(os.path.relpath(self._run.settings.sync_dir))
            else:
                self._address = self._run.project_url
            if seed is not None:
                self._run.define_metric("train/loss", step_metric="step")
                self._run.define_metric("epoch/*", step_metric="epoch")

    def log(self, values: Mapping[str, Any]) -> None:
        if self._run:
            with self._guarded():
                self._run.log({key: self._loggable(value) for key, value in values.items() if _defined(value)})

    def log_comparison(self, bars: Mapping[str, Mapping[str, float]]) -> None:
        """The run's result tables, and a bar chart of the models for each measure."""
        if not self._run:
            return
        with self._guarded():
            wandb, logged = self._wandb, {}
            for name in (name for name in _COMPARED if self._folder.has(f"{name}.csv")):
                frame = self._folder.read(f"{name}.csv")
                if len(frame) > _MAX_ROWS:
                    self._notice(f"{name}.csv has more rows than a wandb table holds, so it is not logged.")
                elif len(frame):
                    logged[f"comparison/{name}"] = wandb.Table(dataframe=frame)
            for measure, by_model in bars.items():
                rows = [[model, value] for model, value in by_model.items() if _defined(value)]
                table = wandb.Table(["model", "value"], rows)
                logged[f"charts/{_key(measure)}"] = wandb.plot.bar(table, "model", "value", title=measure)
            self._run.log(logged)

    def finish(self, exit_code: int = 0) -> None:
        run, self._run = self._run, None
        if run:
            with self._guarded():
                run.finish(exit_code=exit_code)

    def close(self, exit_code: int) -> None:
        self.finish(exit_code)
        if self._wandb:
            with self._guarded():
                self._wandb.teardown()
        for name, value in self._environment.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def whereabouts(self) -> str:
        if self._offline:
            return f"wandb logged offline. To upload: {shlex.join(['wandb', 'sync', *self._offline])}"
        return f"wandb: {self._address}" if self._address else ""

    def _set_up(self) -> None:
        if self._wandb:
            return
        # Tables are staged in the data folder until they are uploaded, so it must travel with the run.
        inside = self._folder.path.absolute() / "wandb"
        wanted = {"WANDB_DATA_DIR": str(inside / "data"), "WANDB_SILENT": "true"}
        self._environment = {name: os.environ.get(name) for name in wanted}
        os.environ.update(wanted)
        import wandb

        logging.getLogger("wandb").setLevel(logging.ERROR)
        self._wandb = wandb
        if self._mode != "offline":
            logged_in = wandb.login(prompt=False, verify=False)
            if self._mode == "online" and not logged_in:
                self._notice("You are not logged in to wandb (`wandb login`), so it logs offline.")
            self._mode = "online" if logged_in else "offline"

    def _init(self, model: str, seed: int | None) -> Any:
        record, config = self._folder.record, self._folder.config
        name = short_names(entry["model"] for entry in record["models"])[model]
        revision = next(entry["revision"] for entry in record["models"] if entry["model"] == model)
        shared = {key: value for key, value in config.items() if key not in ("models", "seeds", "wandb")}
        own = {"model": model, "revision": revision, "data_hash": record["data_hash"]}
        return self._wandb.init(
            project=self._options["project"],
            entity=self._options["entity"],
            group=record["id"],
            job_type=record["command"],
            name=name if seed is None else f"{name} seed {seed}",
            id=secrets.token_hex(6),  # else WANDB_RUN_ID would put every model in one run
            config=shared | own | ({} if seed is None else {"seed": seed, "data_seed": config["seed"]}),
            tags=["demonstration"] if record["demonstration"] else [],
            dir=self._folder.path.absolute(),
            mode=self._mode,
            reinit="create_new",
            settings=self._wandb.Settings(console="off", silent=True, init_timeout=30),
        )

    def _loggable(self, value: Any) -> Any:
        return self._wandb.Histogram(value, num_bins=32) if isinstance(value, np.ndarray) else value

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:
            self._notice(f"wandb failed ({cause_of(error)}). The run goes on, and its folder has every result.")
            self._mode = "disabled"
            self.finish(exit_code=1)


def _defined(value: Any) -> bool:
    return bool(value.size and np.ptp(value) > 1e-9) if isinstance(value, np.ndarray) else not pd.isna(value)


def _key(measure: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else "_" for c in measure)[:80]
