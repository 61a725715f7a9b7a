"""The invariants of the four artificial corpora."""

import statistics
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer import ClozeprobeError
from trainer.grammar.artificial import generate_corpora, has_crossing_arcs, repeat_share, shape


def derivable(tokens):
    """S → t S t S, or nothing, by trying every place for the partner of the first token."""
    partners = [i for i in range(1, len(tokens), 2) if tokens[i] == tokens[0]]
    return not tokens or any(derivable(tokens[1:i]) and derivable(tokens[i + 1 :]) for i in partners)


@given(st.integers(1, 8), st.integers(1, 300), st.floats(0.01, 0.45), st.floats(0, 3), st.integers(0, 999))
def test_rows_line_up_and_flat_is_nested_shuffled(size, vocabulary, probability, exponent, seed):
    corpora = generate_corpora(size, vocabulary, probability, exponent, seed)
    assert [len(rows) for rows in corpora.values()] == [size] * 4
    for random, zipf, flat, nested in zip(*([row.split() for row in rows] for rows in corpora.values()), strict=True):
        assert len(random) == len(zipf) == len(nested) > 0
        assert sorted(flat) == sorted(nested) and not has_crossing_arcs(nested)
    tokens = {token for rows in corpora.values() for row in rows for token in row.split()}
    assert len(tokens) <= vocabulary and {len(token) for token in tokens} == {3}


@given(st.lists(st.sampled_from("abc"), max_size=5).flatmap(lambda half: st.permutations(half * 2)))
def test_arcs_cross_exactly_where_the_grammar_cannot_derive_the_row(tokens):
    assert has_crossing_arcs(tokens) != derivable(tokens)


def test_lengths_and_frequencies_follow_the_settings():
    corpora = generate_corpora(4000, 50, 0.4, 1.0, 0)
    assert statistics.mean(len(row.split()) for row in corpora["nested"]) == pytest.approx(10, abs=0.8)
    zipf, nested, random = (Counter(" ".join(corpora[name]).split()) for name in ("zipf", "nested", "random"))
    (top, count), harmonic = zipf.most_common(1)[0], sum(1 / rank for rank in range(1, 51))
    assert count / zipf.total() == pytest.approx(1 / harmonic, abs=0.01)
    assert nested.most_common(1)[0][0] == top and max(random.values()) / random.total() < 0.025


def test_the_seed_decides_the_corpora():
    assert (
        generate_corpora(5, 99, 0.4, 1, 7) == generate_corpora(5, 99, 0.4, 1, 7) != generate_corpora(5, 99, 0.4, 1, 8)
    )


def test_a_row_may_be_far_longer_than_pythons_stack():
    assert max(len(row.split()) for row in generate_corpora(300, 9, 0.498, 1, 0)["nested"]) > 5000


@pytest.mark.parametrize("probability", [0.5, 0.9])
def test_a_rule_that_never_ends_is_refused(probability):
    with pytest.raises(ClozeprobeError, match="infinite"):
        generate_corpora(1, 9, probability, 1, 0)


def test_shapes_and_repeats():
    rows = [row.split() for row in ("x y x y", "x y y x", "x x y y")]
    assert [shape(row) for row in rows] == ["abab", "abba", "aabb"]
    assert [repeat_share(row) for row in rows] == [0, 0.5, 1]
