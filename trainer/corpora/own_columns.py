"""The user's own columns, set after ours in what a run writes."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from trainer.score_names import is_score


def with_own_columns(
    ours: pd.DataFrame, cells: Sequence[Mapping[str, str]], reserved: Iterable[str] = ()
) -> pd.DataFrame:
    """`cells` has an entry for each row. A name that is taken gets `input_`, unless the column only repeats ours."""
    own = pd.DataFrame(list(cells), index=ours.index, dtype="str").fillna("")
    taken = {*ours, *reserved}
    names: dict[str, str] = {}
    for name in own:
        if name in ours and own[name].equals(ours[name].astype("str").fillna("")):
            continue
        free = name
        # A column named like a score would be taken for one when the table is read back.
        while free in taken or is_score(free.removesuffix("_se")) or (free != name and free in own):
            free = f"input_{free}"
        taken.add(free)
        names[name] = free
    return pd.concat([ours, own[list(names)].rename(columns=names)], axis=1)
