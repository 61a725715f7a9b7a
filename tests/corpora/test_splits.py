"""No source sentence and no text stands in two splits."""

from hypothesis import given
from hypothesis import strategies as st

from trainer.corpora.items import example_table
from trainer.corpora.splits import draw_splits, without_leaks


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 60), st.integers(0, 1)), max_size=40), st.integers(0, 9))
def test_splits_are_disjoint_and_do_not_depend_on_order(rows, seed):
    fractions = {"val": 0.2, "test": 0.2}
    examples = example_table(
        {"source_id": str(source), "text": f"t{text}", "label": label} for source, text, label in rows
    )
    examples["split"] = draw_splits(examples, fractions, seed)
    assert without_leaks(examples).equals(examples)
    for column in ("text", "source_id"):
        assert (examples.groupby(column)["split"].nunique() == 1).all()
    assert draw_splits(examples[::-1], fractions, seed).sort_index().equals(examples["split"])
