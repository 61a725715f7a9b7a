"""Keeps users' cells safe in what a run writes: beside our own columns, and never run as a formula."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd

from trainer.score_names import is_score

# Text that already looks escaped is escaped again, which makes the round trip exact.
_FORMULA_LIKE = re.compile(r"'*[=+\-@]")
_NEGATIVE = re.compile(r"-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")  # a user's own number must stay one


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA_LIKE.match(text) and not _NEGATIVE.fullmatch(text) else text


def unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_LIKE.match(cell) else cell


def with_own_columns(
    table: pd.DataFrame, cells: Sequence[Mapping[str, str]], reserved: Iterable[str] = ()
) -> pd.DataFrame:
    """Returns our table with the user's `cells` of each row after it, but for a column that only repeats ours."""
    users = pd.DataFrame(list(cells), index=table.index, dtype="str").fillna("")
    users = users[
        [name for name in users if not (name in table and users[name].equals(table[name].astype("str").fillna("")))]
    ]
    # A column named like a score would be taken for one when the table is read back.
    like_scores = (name for name in users if is_score(name.removesuffix("_se")))
    return pd.concat([table, prefix_taken(users, {*table, *reserved, *like_scores})], axis=1)


def prefix_taken(users: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """Returns the user's table with `input_` before each name that is taken."""
    names: dict[str, str] = {}
    for name in (name for name in users if name in taken):
        names[name] = name
        while names[name] in taken or names[name] in users or list(names.values()).count(names[name]) > 1:
            names[name] = f"input_{names[name]}"
    return users.rename(columns=names)
