"""The progress bar that any long piece of work advances."""

import time
from collections.abc import Callable

from rich.progress import Progress as Display

SECONDS_BETWEEN_LINES = 30


class Progress:
    """Is told how far some work has come, and shows nothing."""

    def start(self, total: int) -> None:
        """Begins a count up to this amount of work."""

    def advance(self, amount: int) -> None:
        """Counts work that has been done."""


class ProgressBar(Progress):
    """A progress bar on a terminal, and a line now and then in a log."""

    def __init__(
        self,
        label: str,
        display: Display,
        write: Callable[[str], None] | None,
        forecast: Callable[[float], None] | None,
    ) -> None:
        self._label = label
        self._display = display
        self._write = write
        self._forecast = forecast
        self._task = display.add_task(label, total=None)
        self._total = self._done = 0
        self._started = self._written = time.monotonic()

    def start(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._started = self._written = time.monotonic()
        self._display.reset(self._task, total=total or 1)
        self._display.update(self._task, advance=0 if total else 1)
        if self._write and not total:
            self._write(f"{self._label}: nothing new to compute")

    def advance(self, amount: int) -> None:
        self._done += amount
        self._display.update(self._task, advance=amount)
        now = time.monotonic()
        elapsed = now - self._started
        left = elapsed * max(0, self._total - self._done) / self._done
        if self._forecast and elapsed > 1:
            self._forecast(elapsed + left)
            self._forecast = None
        if self._write and self._done >= self._total:
            self._write(f"{self._label}: done in {duration(elapsed)}")
        elif self._write and now - self._written >= SECONDS_BETWEEN_LINES:
            self._write(f"{self._label}: {self._done / self._total:.0%}, {duration(left)} left")
            self._written = now


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
