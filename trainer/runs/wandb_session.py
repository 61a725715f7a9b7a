"""Starts wandb runs for one command, in the mode that the user has chosen, and leaves the caller's own run alone."""

import logging
import os
import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from trainer.config.settings import PROJECT
from trainer.errors import cause_of
from trainer.runtime.environment import environment_kept

_LONGEST_LABEL = 40
_SECONDS_TO_FINISH = 60  # by default, wandb waits for a dead server for ever


class WandbSession:
    """wandb is imported only when the first run starts. `mode` is then online, offline or disabled."""

    def __init__(
        self, folder: Path, options: Mapping[str, Any], mode: str | None, notice: Callable[[str], None]
    ) -> None:
        self.mode = mode
        self.wandb: Any = None
        self._folder = folder.absolute()
        self._options = options
        self._notice = notice
        self._sweep_id: str | None = None
        self._undo = ExitStack()

    def is_enabled(self) -> bool:
        if self.mode != "disabled" and self.wandb is None:
            self._set_up()
        return self.mode != "disabled"

    def new_run(self, **description: Any) -> Any:
        """Returns a new run. If it cannot be online, it and the later ones are offline."""
        try:
            return self._init(description)
        except Exception as error:
            if self.mode == "offline":
                raise
            self._notice(f"wandb cannot work online ({cause_of(error)}), so it logs offline.")
            self.mode = "offline"
            if self.wandb.run is None:
                self.wandb.teardown()
            return self._init(description)

    def close(self) -> None:
        wandb = self.wandb
        self.wandb = None
        with self._undo:
            if wandb and wandb.run is None:  # else it would end a run of the caller's own
                wandb.teardown()

    def _set_up(self) -> None:
        # Tables are staged in the data folder until they are uploaded, so it must travel with the run.
        self._undo.enter_context(environment_kept())
        os.environ |= {"WANDB_DATA_DIR": str(self._folder / "wandb" / "data"), "WANDB_SILENT": "true"}
        import wandb

        logger = logging.getLogger("wandb")
        self._undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        self.wandb = wandb
        self.mode = self._options["mode"] or own_mode(wandb) or self.mode
        if self.mode not in ("offline", "disabled"):
            logged_in = is_logged_in(wandb)
            if self.mode == "online" and not logged_in:
                self._notice("You are not logged in to wandb (`wandb login`), so it logs offline.")
            self.mode = "online" if logged_in else "offline"

    def _init(self, description: Mapping[str, Any]) -> Any:
        project = self._options["project"]
        run = self.wandb.init(
            **description,
            project=(project == PROJECT and os.environ.get("WANDB_PROJECT")) or project,
            entity=self._options["entity"],
            id=_new_id(description["name"]),  # else WANDB_RUN_ID would put every model in one run
            dir=self._folder,
            mode=self.mode,
            reinit="create_new",
            settings=self.wandb.Settings(
                console="off",
                silent=True,
                init_timeout=30,
                finish_timeout=_SECONDS_TO_FINISH,
                finish_timeout_raises=True,
                **({"sweep_id": self._sweep_id} if self._sweep_id else {}),
            ),
        )
        # Under `wandb agent`, wandb gives every run the agent's id. The first keeps it, and the others get their own.
        shared = self.wandb.setup().settings
        if shared.sweep_id:
            self._sweep_id = shared.sweep_id
            self._undo.callback(setattr, shared, "sweep_id", shared.sweep_id)
            shared.sweep_id = None
        return run


def own_mode(wandb: Any) -> str | None:
    """Returns the mode in which the user has told wandb to keep runs to itself, as `wandb offline` does; or None."""
    modes = [wandb.setup().settings.mode]
    if wandb.run is not None:
        modes.append(wandb.run.settings.mode)
    if "disabled" in modes:
        return "disabled"
    return "offline" if {"offline", "dryrun"} & set(modes) else None


def is_logged_in(wandb: Any) -> bool:
    if wandb.run is None:
        return bool(wandb.login(prompt=False, verify=False))
    # While the caller has a run open, `login` says no to everyone. This is what it would have asked.
    from wandb.sdk.lib.wbauth import authenticate_session

    return authenticate_session(host=wandb.setup().settings.base_url, source=PROJECT, prompt=False) is not None


def _new_id(name: str) -> str:
    """Returns a run's id. It begins as the name does, since `wandb leet` and `wandb sync` show folders by their ids."""
    model, _, _ = name.partition(",")
    label = re.sub(r"[^A-Za-z0-9]+", "-", model)[:_LONGEST_LABEL].strip("-")
    return f"{label or 'run'}-{secrets.token_hex(6)}"
