"""Minimal pairs whose two sides stand on adjacent rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from trainer.corpora.items import BAD, GOOD, Item
from trainer.corpora.log import ReadLog, UniqueIds
from trainer.errors import InputError


@dataclass(frozen=True, slots=True)
class Side:
    line: int
    item: Item | None  # None for a row that was skipped, which must still hold its place
    label: int | None = None


def adjacent_pairs(
    sides: Sequence[Side], order: str, name: str, stem: str, ids: UniqueIds, log: ReadLog
) -> Iterator[Item]:
    """Yields each two rows as a pair, the good side first. Rows that share an id give it to their pair."""
    couples = list(zip(sides[::2], sides[1::2], strict=False))
    shared = sum(_shared_id(*couple) != "" for couple in couples)
    by_id = bool(couples) and (2 * shared > len(couples) or bool(_shared_id(*couples[0])))
    for number, (first, second) in enumerate(couples, 1):
        if first.item is None or second.item is None:
            if first.item or second.item:
                log.reject(
                    InputError(name, (first if first.item else second).line, "the other side of its pair is bad.")
                )
            continue
        if fault := _fault(first, second, order, by_id):
            log.reject(InputError(name, second.line, fault))
            continue
        good_first = first.label == 1 if order == "labelled" else order == "good-first"
        good, bad = (first.item, second.item) if good_first else (second.item, first.item)
        item_id = ids.claim(good.item_id if by_id else f"{stem}-{number}")
        yield replace(good, item_id=item_id, condition=GOOD, group=good.group or stem)
        yield replace(bad, item_id=item_id, condition=BAD, group=good.group or stem)
    if len(sides) % 2:
        # Never skipped: the row that is missing may be anywhere, and then every later pair is wrong.
        apart = (first for first, second in couples if second.line > first.line + 1)
        raise InputError(
            name,
            next(apart, sides[-1]).line,
            f"this row has no partner: --pairs takes rows two by two, and there are {len(sides):,}. "
            "Add the missing row, here or above, or delete its partner.",
        )


def _shared_id(first: Side, second: Side) -> str:
    return first.item.item_id if first.item and second.item and first.item.item_id == second.item.item_id else ""


def _fault(first: Side, second: Side, order: str, by_id: bool) -> str:
    fix = "Add the missing row, or delete its partner."
    if first.label is not None and first.label == second.label:
        return f"this row and line {first.line} are both {GOOD if first.label else BAD}, so they are no pair. {fix}"
    if first.label is not None and order != "labelled" and first.label != (order == "good-first"):
        return f"the labels here and at line {first.line} are not {order}. Give --pairs labelled."
    if by_id and not _shared_id(first, second):
        return f"this row and line {first.line} have different ids. {fix} To ignore ids, give --columns.id ''."
    return ""
