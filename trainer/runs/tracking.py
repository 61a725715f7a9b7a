"""wandb: a run for each model and seed, grouped by invocation. A fault here never costs a result."""

import logging
import os
import secrets
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pandas as pd

from trainer.config.paths import MODELS_HOME
from trainer.config.settings import PROJECT
from trainer.errors import cause_of
from trainer.reporting.cells import short_names
from trainer.runs.folder import RunFolder
from trainer.runtime.environment import environment_kept

_MAX_ROWS = 10_000  # wandb cuts a longer table without a word
_SECONDS_TO_FINISH = 60  # by default, wandb waits for a dead server for ever


class Tracker:
    """Logs to wandb. Each wandb run stays open until the next starts, so that the last can take the comparison."""

    def __init__(self, folder: RunFolder, notice: Callable[[str], None], enabled: bool, temporary: bool) -> None:
        """Logs nothing for a `temporary` folder, which will be deleted, unless the user has asked to go online."""
        self._folder, self._notice = folder, notice
        self._options = (folder.record.settings or {})["wandb"]
        self._mode = (self._options["mode"] or os.environ.get("WANDB_MODE")) if enabled else "disabled"
        self._temporary = temporary
        if temporary and self._mode != "online":
            if self._options["mode"] == "offline":
                notice("wandb keeps offline logs in the run folder, so it needs `out`.")
            self._mode = "disabled"
        self._wandb: Any = None
        self._run: Any = None
        self._aside: dict[str, Any] = {}
        self._offline: list[str] = []
        self._address = ""
        self._undo = ExitStack()

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.close(exit_code=int(failure is not None))

    @property
    def is_open(self) -> bool:
        return self._run is not None

    def start(self, model: str, seed: int | None = None, varied: Mapping[str, Any] | None = None) -> None:
        """Starts a wandb run. `varied` has what sets a fit apart from the others of its model and seed."""
        self.finish()
        if self._mode == "disabled":
            return
        with self._guarded():
            self._set_up()
            if self._mode == "disabled":
                return
            self._folder.claim("wandb")
            try:
                self._run = self._init(model, seed, varied or {})
            except Exception as error:
                if self._mode == "offline":
                    raise
                self._notice(f"wandb cannot work online ({cause_of(error)}), so it logs offline.")
                self._mode = "offline"
                if self._wandb.run is None:
                    self._wandb.teardown()
                self._run = self._init(model, seed, varied or {})
            if self._run.offline:
                self._offline.append(os.path.relpath(self._run.settings.sync_dir))
            else:
                self._address = self._run.project_url
            if seed is not None:
                self._run.define_metric("train/loss", step_metric="step")
                self._run.define_metric("held_out/preference", step_metric="step")
                self._run.define_metric("epoch/*", step_metric="epoch")

    def log(self, values: Mapping[str, Any]) -> None:
        if self._run:
            with self._guarded():
                self._run.log({key: self._loggable(value) for key, value in values.items() if _defined(value)})

    def log_results(
        self,
        by_model: Mapping[str, Mapping[str, Any]],
        bars: Mapping[str, Mapping[str, float]],
        tables: Mapping[str, pd.DataFrame],
    ) -> None:
        """Logs each model's values to its own run, and the tables and a chart for each measure to the last."""
        for model, values in by_model.items():
            self.start(model)
            self.log(values)
        if not self._run:
            return
        with self._guarded():
            wandb, logged = self._wandb, {}
            for name, frame in tables.items():
                if len(frame) > _MAX_ROWS:
                    self._notice(f"{name}.csv has more rows than a wandb table holds, so it is not logged.")
                elif len(frame):
                    logged[f"comparison/{name}"] = wandb.Table(dataframe=frame)
            for measure, values in bars.items():
                rows = [[model, value] for model, value in values.items() if _defined(value)]
                table = wandb.Table(["model", "value"], rows)
                logged[f"charts/{_key(measure)}"] = wandb.plot.bar(table, "model", "value", title=measure)
            self._run.log(logged)

    def finish(self, exit_code: int = 0) -> None:
        run, self._run = self._run, None
        if run:
            with self._guarded():
                run.finish(exit_code=exit_code)

    def set_aside(self, key: str) -> None:
        """Keeps the present run open while others start, since it may have more to log."""
        if self._run:
            self._aside[key], self._run = self._run, None

    def take_up(self, key: str) -> None:
        """Goes on with a run that was set aside. If there is none, no run is open."""
        self.finish()
        self._run = self._aside.pop(key, None)

    def finish_those_aside(self) -> None:
        while self._aside:
            _, run = self._aside.popitem()
            with self._guarded():
                run.finish()

    def close(self, exit_code: int = 0) -> None:
        self.finish_those_aside()
        self.finish(exit_code)
        wandb, self._wandb = self._wandb, None
        if wandb and wandb.run is None:  # else it would end a run of the caller's own
            with self._guarded():
                wandb.teardown()
        self._undo.close()

    def whereabouts(self) -> str:
        if self._offline and not self._temporary:
            return f"wandb logged offline. To upload: {shlex.join(['wandb', 'sync', *self._offline])}"
        return f"wandb: {self._address}" if self._address else ""

    def _set_up(self) -> None:
        if self._wandb:
            return
        # Tables are staged in the data folder until they are uploaded, so it must travel with the run.
        inside = self._folder.path.absolute() / "wandb"
        self._undo.enter_context(environment_kept())
        os.environ |= {"WANDB_DATA_DIR": str(inside / "data"), "WANDB_SILENT": "true"}
        import wandb

        logger = logging.getLogger("wandb")
        self._undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        self._wandb = wandb
        self._mode = self._options["mode"] or _own_mode(wandb) or self._mode
        if self._mode not in ("offline", "disabled"):
            logged_in = _is_logged_in(wandb)
            if self._mode == "online" and not logged_in:
                self._notice("You are not logged in to wandb (`wandb login`), so it logs offline.")
            self._mode = "online" if logged_in else "offline"

    def _init(self, model: str, seed: int | None, varied: Mapping[str, Any]) -> Any:
        record, project = self._folder.record, self._options["project"]
        config = record.settings or {}
        name = short_names(entry.model for entry in record.models)[model]
        name += "".join(f" {key}={value}" for key, value in varied.items())
        shared = {key: value for key, value in config.items() if key not in ("models", "seeds", "wandb", MODELS_HOME)}
        own = {"model": model, "revision": record.revision(model), "data_hash": record.data_hash, **varied}
        return self._wandb.init(
            project=(project == PROJECT and os.environ.get("WANDB_PROJECT")) or project,
            entity=self._options["entity"],
            group=record.id,
            job_type=record.command,
            name=name if seed is None else f"{name} seed {seed}",
            id=secrets.token_hex(6),  # else WANDB_RUN_ID would put every model in one run
            config=shared | own | ({} if seed is None else {"seed": seed, "data_seed": config["seed"]}),
            tags=["demonstration"] if record.demonstration else [],
            dir=self._folder.path.absolute(),
            mode=self._mode,
            reinit="create_new",
            settings=self._wandb.Settings(
                console="off",
                silent=True,
                init_timeout=30,
                finish_timeout=_SECONDS_TO_FINISH,
                finish_timeout_raises=True,
            ),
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


def _own_mode(wandb: Any) -> str | None:
    """Returns the mode in which the user has told wandb to keep runs to itself, as `wandb offline` does; or None."""
    modes = [wandb.setup().settings.mode]
    if wandb.run is not None:
        modes.append(wandb.run.settings.mode)
    if "disabled" in modes:
        return "disabled"
    return "offline" if {"offline", "dryrun"} & set(modes) else None


def _is_logged_in(wandb: Any) -> bool:
    if wandb.run is None:
        return bool(wandb.login(prompt=False, verify=False))
    # While the caller has a run open, `login` says no to everyone. This is what it would have asked.
    from wandb.sdk.lib.wbauth import authenticate_session

    return authenticate_session(host=wandb.setup().settings.base_url, source=PROJECT, prompt=False) is not None


def _defined(value: Any) -> bool:
    return bool(value.size and np.ptp(value) > 1e-9) if isinstance(value, np.ndarray) else not pd.isna(value)


def _key(measure: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else "_" for c in measure)[:80]
