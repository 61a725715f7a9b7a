"""Ctrl-C and SIGTERM as one exception, which a training step can put off until it has saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from trainer.runtime import environment

HELPER_MARK = "CLOZEPROBE_HELPER_PROCESS"
_INHERITED_MARK = os.environ.get(HELPER_MARK)
_PARENT = os.getppid()


class Interrupted(BaseException):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number
        self.saved = "Nothing was written."
        self.flags: list[str] = []  # what to add to the command, to go on


class Deferral:
    """Holds the first signal instead of raising it. A second one is raised at once."""

    def __init__(self) -> None:
        self.signal_number = 0

    def begin(self) -> None:
        _install(self._hold)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self.signal_number:
            raise Interrupted(number)
        self.signal_number = number


@contextmanager
def handled() -> Iterator[None]:
    """Makes signals raise Interrupted in this block, and puts the earlier handlers back after it."""
    before = {number: signal.getsignal(number) for number in _signals()}
    _install(_raise)
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(number, handler)


def is_helper_process() -> bool:
    """Tells whether another clozeprobe process started this one, to share its work."""
    return str(_PARENT) == _INHERITED_MARK


def _signals() -> list[signal.Signals]:
    return [signal.SIGINT, signal.SIGTERM, *environment.requeue_signals()]


def _install(handler: object) -> None:
    if callable(handler) and threading.current_thread() is threading.main_thread():
        for number in _signals():
            signal.signal(number, handler)


def _raise(number: int, frame: FrameType | None) -> None:
    if is_helper_process():
        _install(lambda *_: None)  # its parent passes on the Ctrl-C that both got, which must not cut the save short
    raise Interrupted(number)
