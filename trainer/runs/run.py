"""A run's results, as its folder holds them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from trainer import migrate
from trainer.errors import ClozeprobeError, InputError, cause_of, did_you_mean
from trainer.reporting import cells, documents, files, specs
from trainer.reporting.page import Page, Table
from trainer.runs.description import described
from trainer.runs.folder import owned_files
from trainer.runs.record import Record
from trainer.runs.series import with_curves

# Read back as text whatever they look like: an item may be called 007, and a sentence may be NA.
_TEXT_COLUMNS = (
    "model reference item_id source_id condition group text status kind subject split first second analysis "
    "method note word tier by data flat nested flat_shape nested_shape construction person ratio_word "
    "reason origin control copy_of english other region column level other_levels "
    "context topic tested_on overt dropped train_language test_language "
    "language scope conclusion original prompt form head dependent lemma measure curve unit"
).split()


def read_table(path: Path) -> pd.DataFrame:
    """Reads one of a run's tables."""
    return files.read_table(path, [*_TEXT_COLUMNS, *migrate.TEXT_COLUMNS])


class Tables(Mapping[str, pd.DataFrame]):
    """A run's tables, by file name without its ending. Each is read when it is first asked for."""

    def __init__(self, path: Path, record: Record) -> None:
        names = [Path(name) for name in owned_files(path) if "/" not in name and name.endswith((".csv", ".parquet"))]
        # Where there are both, Parquet holds the types exactly.
        self._paths = {name.stem: path / name for name in sorted(names, key=lambda name: name.suffix)}
        self._format_version = record.format_version
        self._frames: dict[str, pd.DataFrame] = {}
        for name, columns in migrate.empty_tables(record.study, record.format_version).items():
            if name not in self._paths:
                self._paths[name] = path / f"{name}.csv"
                self._frames[name] = pd.DataFrame(columns=columns)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._paths:
            raise _NoTable(f"This run has no table '{name}'. {did_you_mean(name, self)}")
        if name not in self._frames:
            try:
                self._frames[name] = migrate.table(name, read_table(self._paths[name]), self._format_version)
            except (OSError, ValueError, KeyError) as error:
                cause = getattr(error, "strerror", None) or cause_of(error)
                raise InputError(str(self._paths[name]), None, f"cannot be read ({cause}). Repeat the run.") from None
        return self._frames[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


class _NoTable(ClozeprobeError, KeyError):
    __str__ = Exception.__str__


class Run:
    """A finished run. `finding`, `tables`, `notices`, `cautions`, `config` and `path` are public."""

    def __init__(self, path: Path, record: Record, page_of: Callable[["Run"], Page]) -> None:
        self.path: Path | None = path
        self.record = record
        self._page_of = page_of
        self.config = record.settings
        self.tracked_at = ""  # where wandb has this run, in a sentence
        self.tables: Mapping[str, pd.DataFrame] = Tables(path, record)

    @property
    def finding(self) -> str:
        return self.page.finding

    @property
    def notices(self) -> list[str]:
        return self.record.notices

    @property
    def cautions(self) -> list[str]:
        return self.page.cautions

    @property
    def models(self) -> list[str]:
        """Returns the models that have results, in the user's order."""
        return [entry.model for entry in self.record.models_with_results]

    @property
    def names(self) -> dict[str, str]:
        """Returns the name under which a page shows each model."""
        return cells.display_names(self.models)

    def shown(self, table: str, **wanted: Any) -> pd.DataFrame:
        """Returns the rows of a table that have these values, with each model under the name that a page shows."""
        rows = specs.renamed(self.tables[table], self.names, ["model", "reference", "copy_of"])
        return specs.select(rows, **wanted)

    @cached_property
    def page(self) -> Page:
        page = self._page_of(self)
        if "series" in self.tables:
            page = with_curves(page, self.tables["series"])
        page = described(page, self.record)
        page.sections += [self._counts_table(), self._chat_table(), self._roles_table()]
        page.cautions = cautions_of(self.record) + page.cautions
        page.notices = [notice for notice in self.record.notices if notice not in page.cautions]
        page.signatures = self.record.signatures
        return page

    def _counts_table(self) -> Table:
        rows = [
            {"stage": stage.replace("_", " "), "what": name, "count": f"{count:,}"}
            for stage, counts in self.record.counts.items()
            for name, count in counts.items()
        ]
        return Table("counts", "Counts at each step", rows, detail=True)

    def _roles_table(self) -> Table:
        rows = [
            {"data": table, "part": role, "column": name}
            for table, names in self.record.columns.items()
            for role, name in names.items()
        ]
        return Table("columns", "The part that each column plays", rows, detail=True)

    def _chat_table(self) -> Table:
        """Returns what each model read, if any read a chat: a template may add words of its own."""
        inputs = {entry.model: entry.chat_input for entry in self.record.models if entry.model in self.models}
        rows = []
        if any(inputs.values()):
            for model, text in inputs.items():
                rows.append({"model": self.names[model], "read": (text or "no template").replace("\n", "\\n")})
        note = "Only {text} is scored. --system replaces a template's own system prompt."
        return Table("chats", "What each model read", rows, note)

    def detach(self) -> None:
        """Reads everything now, as the folder is about to go."""
        dict(self.tables)
        self.path = None

    def __repr__(self) -> str:
        return f"{self.finding}\nTables: {', '.join(self.tables)}"

    def _repr_html_(self) -> str:
        return documents.fragment(self.page)


def finished_record(path: Path) -> Record:
    if not (path / "run.json").is_file():
        raise ClozeprobeError(f"{path} is not a run folder: it has no run.json.")
    record = Record.read(path / "run.json")
    if not record.has_results:
        raise ClozeprobeError(f"The run in {path} did not finish (it is {record.state}).")
    return record


def cautions_of(record: Record) -> list[str]:
    """Returns what changes how a run's numbers are read, whatever its study."""
    cautions = []
    if record.demonstration:
        cautions.append(
            "This is a demonstration on a model-written sample, so its figures are no finding about a language."
        )
    if record.settings.get("shuffle_words"):
        cautions.append("This is a control: the words of every sentence were shuffled.")
    cautions += [f"Skipped, as it could not be downloaded: {entry.model}." for entry in record.skipped_models]
    cautions += [f"Failed: {entry.model}. {entry.reason}" for entry in record.failed_models]
    cautions += [
        f"{entry.model} is quantized ({entry.quantization}), so its numbers differ from those of the original."
        for entry in record.models
        if entry.quantization
    ]
    if record.precision not in ("32-true", "64-true"):
        cautions.append(f"The precision was {record.precision}, so the numbers differ from those in float32.")
    return cautions + record.cautions
