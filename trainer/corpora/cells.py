"""The apostrophe that keeps a spreadsheet from running text as a formula."""

import re

# Text that already looks escaped is escaped again, which makes the round trip exact.
_FORMULA_LIKE = re.compile(r"'*[=+\-@]")
_NEGATIVE = re.compile(r"-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")  # a user's own number must stay one


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA_LIKE.match(text) and not _NEGATIVE.fullmatch(text) else text


def unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_LIKE.match(cell) else cell
