"""What a reader has to tell the user beside the items themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from trainer.errors import ClozeprobeError, InputError


@dataclass
class ReadLog:
    skip_invalid: bool = False
    encoding: str | None = None  # of every text file; None leaves it to be found
    skipped: list[str] = field(default_factory=list)  # one `name:line: cause` a sentence or row
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        try:
            "text".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise ClozeprobeError(
                f"--encoding: '{self.encoding}' is not a text encoding. "
                "Use one of Python's names, such as utf-8, cp1252, mac_roman or gb18030."
            ) from None

    def again(self) -> "ReadLog":
        """For a second reading of the same files, whose findings have been told already."""
        return ReadLog(self.skip_invalid, self.encoding)

    def reject(self, error: InputError) -> None:
        """Stop at a bad sentence or row, or count it if the user asked to go on."""
        if not self.skip_invalid:
            raise error
        self.skipped.append(str(error))

    def notice(self, file: str, message: str) -> None:
        if (notice := f"{file}: {message}") not in self.notices:
            self.notices.append(notice)

    def nothing_read(self, files: Iterable[str]) -> ClozeprobeError:
        if not (names := ", ".join(files)):
            return ClozeprobeError("No data was given. Name a file, a folder or a treebank after --data.")
        why = f" {len(self.skipped):,} were skipped, such as {self.skipped[0]}" if self.skipped else ""
        return InputError(names, None, f"found no sentences to use.{why}")
