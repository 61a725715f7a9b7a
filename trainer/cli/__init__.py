"""The `clozeprobe` command. Nothing heavy is imported until work starts."""

import gc
import importlib
import io
import shlex
import sys
from collections.abc import Sequence

from trainer import __version__
from trainer.cli.commands import COMMANDS, overview
from trainer.cli.parsing import parse
from trainer.config.files import RUN_COMMANDS
from trainer.errors import ClozeprobeError, ModelsFailed, did_you_mean, explain_os_error, printable
from trainer.models.model import remote_code
from trainer.runtime import environment, interrupts


def program(*command: str) -> int:
    """Runs the command line as the whole of a process, and returns its exit status."""
    # The libraries make millions of lasting objects. The collector would walk them often, and once more at the exit.
    gc.set_threshold(1_000_000)
    status = main([*command, *sys.argv[1:]])
    gc.freeze()
    return status


def main(argv: Sequence[str]) -> int:
    words = list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may not have every letter
    try:
        with interrupts.handled():
            return _dispatch(words)
    except interrupts.Interrupted as stop:
        if interrupts.is_helper_process():
            return 0  # on any other status, Lightning kills the first process before it has saved
        again = shlex.join(["clozeprobe", *(word for word in words if word != "--overwrite")])
        flags = [flag for flag in stop.flags if flag not in words]
        _say(f"\nInterrupted. {stop.saved} To go on, run:\n  {again} {shlex.join(flags)}".rstrip())
        environment.requeue_after(stop.signal_number)
        return 128 + stop.signal_number
    except ClozeprobeError as error:
        _say(f"error: {error}")
        return 1 if isinstance(error, ModelsFailed) else 2
    except OSError as error:
        _say(f"error: {explain_os_error(error)}")
        return 2


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(overview())
        return 0 if words else 2
    command, *rest = words
    if command == "--version":
        print(f"clozeprobe {__version__}")
        return 0
    if command not in COMMANDS:
        raise ClozeprobeError(f"There is no command '{command}'. {did_you_mean(command, COMMANDS)}")
    chosen = parse(command, rest)
    module = "run" if command in RUN_COMMANDS else command
    with remote_code(getattr(chosen, "trust_remote_code", False)):
        importlib.import_module(f"trainer.commands.{module}").run(chosen)
    return 0


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
