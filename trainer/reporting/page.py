"""What a report says, apart from how it is shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[Any, Any]  # of a DataFrame
EXAMPLES = "examples"  # the name of a table of a few texts, which a page shows at once

_LONGEST_OPEN_TABLE = 30
_TOO_FEW = {"too few items to tell", "too few to tell", "too_few"}  # as a note or a reason
_NUMERIC = re.compile(r"[-+\d.,e<\[\]() †%]*|not defined")


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    rows: list[dict[str, str]]
    note: str = ""
    detail: bool = False  # for the report, and not the terminal

    @property
    def columns(self) -> list[str]:
        """Returns the names of the columns that have something in them."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) for row in self.rows)]

    @property
    def telling_rows(self) -> list[dict[str, str]]:
        """Returns the rows less those whose own note or reason says that they are too few to tell."""
        return [row for row in self.rows if not _TOO_FEW & {row.get("note"), row.get("reason")}]

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(name, "") for name in columns] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [all(_NUMERIC.fullmatch(row.get(name, "")) for row in self.rows) for name in self.columns]


@dataclass(frozen=True)
class Link:
    """A part of a plot that leads to a fold on the same page."""

    box: tuple[float, float, float, float]  # left, top, width and height, as shares of the plot
    anchor: str
    label: str


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    figure: "Figure"
    note: str = ""
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Folds:
    """Small tables that open one at a time. A table's name is its anchor, and it has no files."""

    title: str
    tables: list[Table]
    note: str = ""


@dataclass(frozen=True)
class ShadedLine:
    model: str
    condition: str
    parts: list[tuple[str, float | None]]  # the text in order; a word has its log-probability


@dataclass(frozen=True)
class Shaded:
    title: str
    items: list[list[ShadedLine]]
    note: str = ""


Section = Table | Plot | Shaded | Folds


@dataclass
class Page:
    title: str
    finding: str
    sections: list[Section]
    cautions: list[str] = field(default_factory=list)  # what changes how the numbers are read
    notices: list[str] = field(default_factory=list)  # what was printed during the run
    signatures: list[str] = field(default_factory=list)
    failure: str = ""  # why the run has nothing of what it was for; the command then exits with an error
    question: str = ""  # what was asked
    methods: str = ""  # a paragraph that a paper could take
    is_folded: bool = True  # all but one picture, one table and the examples open only when asked

    @property
    def tables(self) -> list[Table]:
        return [section for section in self.sections if isinstance(section, Table) and section.rows]

    @property
    def main_table(self) -> Table | None:
        return next((table for table in self.tables if not table.detail), None)

    @property
    def leading(self) -> list[Section]:
        """Returns the sections that a reader sees at once."""
        if not self.is_folded:
            return [section for section in self._filled if not getattr(section, "detail", False)]
        examples = [part for part in self._filled if isinstance(part, Shaded) or getattr(part, "name", "") == EXAMPLES]
        is_short = self.main_table and len(self.main_table.rows) <= _LONGEST_OPEN_TABLE
        return [*self.plots[:1], *examples[:1], *([self.main_table] if self.main_table and is_short else [])]

    @property
    def folded(self) -> list[Section]:
        leading = self.leading
        return [section for section in self._filled if not any(section is shown for shown in leading)]

    @property
    def _filled(self) -> list[Section]:
        return [section for section in self.sections if not isinstance(section, Table) or section.rows]

    @property
    def plots(self) -> list[Plot]:
        return [section for section in self.sections if isinstance(section, Plot)]
