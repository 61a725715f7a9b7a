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
from trainer.reporting.cells import ESTIMATED
from trainer.reporting.page import Page, Table

_SECONDS_UNANNOUNCED = 2
_ROWS_SHOWN = 30
_WIDEST = 100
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
        """Prints a page's answer, its main table and its cautions, and says where the rest is."""
        self.say()
        self.say(page.title, "bold")
        if page.question:
            self._prose(page.question, "dim")
        self.say()
        self._prose(page.finding, "bold")
        if page.main_table:
            self._brief_table(page.main_table)
        self.say()
        for caution in page.cautions:
            self._prose(caution, "yellow")
        if page.cautions:
            self.say()
        if elsewhere:
            self.say(elsewhere)
        self.say(f"Report: {folder / 'report.html'}", "bold")

    def _brief_table(self, table: Table) -> None:
        """Prints what fits a screen. Rows that are too few to tell are only counted."""
        rows = table.telling_rows
        first_rows = replace(table, rows=rows[:_ROWS_SHOWN])
        shown = _fitted(first_rows)
        if rows:
            self.table(shown)
        counts = {
            "row(s) that are too few to tell": len(table.rows) - len(rows),
            "more row(s)": len(rows) - len(shown.rows),
            "more column(s)": len(first_rows.columns) - len(shown.columns),
        }
        if left_out := [f"{count:,} {what}" for what, count in counts.items() if count]:
            self.say(f"The report has {', and '.join(left_out)}.", "dim")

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
        widths = _widths(table)
        _narrow(widths, numeric, min(self._out.width, _WIDEST) if self._out.is_terminal else _WIDEST)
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


def _widths(table: Table) -> list[int]:
    return [max(len(printable(cell)) for cell in column) for column in zip(table.columns, *table.cells, strict=True)]


def _fitted(table: Table) -> Table:
    """Returns the table less its last columns of numbers, as far as it takes to fit. Its first estimate stays."""
    while table.rows:
        widths = _widths(table)
        _narrow(widths, table.numeric, _WIDEST)
        numbers = [name for name, is_numeric in zip(table.columns, table.numeric, strict=True) if is_numeric]
        first_estimate = next((name for name in numbers if "CI]" in name), None)
        spare = [name for name in numbers if name != first_estimate]
        if sum(widths) + 2 * (len(widths) - 1) <= _WIDEST or not spare:
            break
        legend = ESTIMATED if ESTIMATED in table.note else ""  # the rest may be about the column that goes
        table = replace(table, rows=[row | {spare[-1]: ""} for row in table.rows], note=legend)
    return table


def _narrow(widths: list[int], numeric: list[bool], available: int) -> None:
    """Folds the widest text until the table fits, or nothing more can give."""
    while sum(widths) + 2 * (len(widths) - 1) > available:
        texts = [place for place, number in enumerate(numeric) if not number and widths[place] > _NARROWEST_TEXT]
        if not texts:
            return
        widths[max(texts, key=widths.__getitem__)] -= 1
