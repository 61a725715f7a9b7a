"""What the user sees while a command runs. Results go to stdout; notices and progress to stderr."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich import box, progress
from rich.console import Console
from rich.table import Table as RichTable

from trainer.errors import printable
from trainer.progress import SECONDS_BETWEEN_LINES, ProgressBar, duration
from trainer.reporting.page import Page, Table

_SECONDS_UNANNOUNCED = 2
_ROWS_SHOWN = 30
_NARROWEST_TEXT = 14
_UNLIMITED = 10_000


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._out, self._err = (
            Console(stderr=stderr, markup=False, emoji=False, highlight=False) for stderr in (False, True)
        )
        self._bars = 0  # those that are running
        self._out.quiet = self._err.quiet = quiet

    def say(self, message: str = "", style: str = "") -> None:
        self._out.print(printable(message), style=style, soft_wrap=True)

    def status(self, message: str) -> None:
        self._err.print(printable(message), soft_wrap=True)

    def notice(self, message: str) -> None:
        self._err.print(printable(f"note: {message}"), style="yellow", soft_wrap=True)

    def show(self, page: Page, folder: Path, elsewhere: str = "") -> None:
        tables = [table for table in page.tables if not table.detail]
        # Short tables stay whole, and the long ones share what is left of a screen.
        fitting = (n for n in range(_ROWS_SHOWN, 1, -1) if sum(min(n, len(t.rows)) for t in tables) <= _ROWS_SHOWN)
        most = next(fitting, 1)
        for table in tables:
            self.table(replace(table, rows=table.rows[:most]))
            if len(table.rows) > most:
                self.say(f"… and {len(table.rows) - most:,} more row(s), in the report.", "dim")
        self.say()
        self._prose(page.finding, "bold")
        for caution in page.cautions:
            self._prose(caution, "yellow")
        for signature in page.signatures:
            self.say(signature, "dim")
        self.say()
        if elsewhere:
            self.say(elsewhere)
        self.say(f"Report: {folder / 'report.html'}", "bold")

    @contextmanager
    def progress(self, label: str, forecast: Callable[[float], None] | None = None) -> Iterator[ProgressBar]:
        """Yields a progress bar.

        `forecast` is told once how many seconds the work will take, as soon as that can be measured.
        """
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
        )
        live = self._err.is_terminal and not self._err.quiet
        display = progress.Progress(
            *columns, console=self._err, refresh_per_second=2, speed_estimate_period=300, redirect_stdout=False
        )
        if live:
            display.start()
        else:
            self.status(f"{label}: started")
        self._bars += 1
        try:
            yield ProgressBar(printable(label), display, None if live else self.status, forecast)
        finally:
            self._bars -= 1
            if live:
                display.stop()

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Names work of unknown length now and then, unless it is quick."""
        done = threading.Event()
        started = time.monotonic()

        def announce() -> None:
            wait = _SECONDS_UNANNOUNCED
            while not done.wait(wait):
                if not self._bars:
                    self.status(f"{label} ({duration(time.monotonic() - started)} so far)")
                    wait = SECONDS_BETWEEN_LINES

        threading.Thread(target=announce, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _prose(self, text: str, style: str = "") -> None:
        self._out.print(printable(text), style=style, soft_wrap=not self._out.is_terminal)

    def table(self, table: Table) -> None:
        cells = [[printable(cell) for cell in row] for row in table.cells]
        headers = [printable(name) for name in table.columns]
        numeric = table.numeric
        widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
        if self._out.is_terminal:
            _narrow(widths, numeric, self._out.width)
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for name, number, width in zip(headers, numeric, widths, strict=True):
            grid.add_column(name, justify="right" if number else "left", overflow="fold", max_width=width)
        for row in cells:
            grid.add_row(*row)
        self.say()
        self.say(table.title, "bold")
        # Left to itself, rich would squeeze a wide table by cutting digits off its numbers.
        self._out.print(_Uncut(grid), crop=False)
        if table.note:
            self._prose(table.note, "dim")


class _Uncut:
    def __init__(self, grid: RichTable) -> None:
        self._grid = grid

    def __rich_console__(self, console: Console, options: object) -> Iterator[object]:
        yield from console.render(self._grid, console.options.update_width(_UNLIMITED))


def _narrow(widths: list[int], numeric: list[bool], available: int) -> None:
    """Folds the widest text until the table fits, or nothing more can give."""
    while sum(widths) + 2 * (len(widths) - 1) > available:
        texts = [place for place, number in enumerate(numeric) if not number and widths[place] > _NARROWEST_TEXT]
        if not texts:
            return
        widths[max(texts, key=widths.__getitem__)] -= 1
