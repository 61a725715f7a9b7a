"""No source sentence and no text stands in two splits."""

from hypothesis import given
from hypothesis import strategies as st

from trainer.corpora.items import Example
from trainer.corpora.splits import split_afresh, without_leaks


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 60), st.integers(0, 1)), max_size=40), st.integers(0, 9))
def test_splits_are_disjoint_and_do_not_depend_on_order(rows, seed):
    examples = [Example(str(n), str(source), f"t{text}", label) for n, (source, text, label) in enumerate(rows)]
    split = split_afresh(examples, {"val": 0.2, "test": 0.2}, seed)
    assert len(split) == len(examples) and without_leaks(split) == split
    assert len({(e.text, e.split) for e in split}) == len({e.text for e in split})
    assert len({(e.source_id, e.split) for e in split}) == len({e.source_id for e in split})
    assert split_afresh(examples[::-1], {"val": 0.2, "test": 0.2}, seed)[::-1] == split
