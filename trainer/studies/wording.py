"""How a report spells out the scores, the sample and the tests that several studies share."""

from collections.abc import Iterable

from trainer.reporting.references import cite
from trainer.runs.run import Run
from trainer.score_names import method_of

_MEANS = "A text that stands twice counts once. Means have 95% t intervals, clustered by source sentence."

# Each score's name in words, what it is, and the work that it is from.
_SCORES = {
    "itct": (
        "the iterative token-level cloze task",
        "the mean probability of each token when it alone is masked",
        "devarda2022",
    ),
    "pll": (
        "the pseudo-log-likelihood",
        "the sum of each token's log-probability when it alone is masked",
        "salazar2020",
    ),
    "pll_word_l2r": (
        "the word-aware pseudo-log-likelihood",
        "the sum of each token's log-probability when it and the rest of its word are masked",
        "kauf2023",
    ),
    "pll_whole_word": (
        "the whole-word pseudo-log-likelihood",
        "the sum of each token's log-probability when all of its word is masked",
        "kauf2023",
    ),
    "pll_edit": (
        "the pseudo-log-likelihood of the edit",
        "the word-aware one over the words in which a pair's sides differ, and one more each way",
        "kauf2023",
    ),
    "sampled": (
        "the sampled score",
        "the sum of the log-probabilities of k random tokens, each masked in turn, as the original study describes it",
        "lopez",
    ),
    "target": ("the target's score", "the log-probability of one span, from left to right", ""),
    "target_r2l": ("the target's score from the right", "that of one span, with its words revealed from the right", ""),
    "causal": ("the causal score", "the sum of each token's log-probability given those before it", ""),
}


def spelt_out(column: str) -> str:
    """Returns a score in words, with its column: the pseudo-log-likelihood (pll)."""
    name = _SCORES.get(method_of(column))
    return f"{name[0]} ({column})" if name else column


def of_scores(run: Run) -> str:
    """Returns a sentence for each score that a run has."""
    methods = _methods(run.tables["summary"]["method"])
    sentences = [
        "No weight was changed. A token is a word or part of one in a model's vocabulary, and logarithms are natural."
    ]
    for method in methods:
        name, meaning, work = _SCORES[method]
        citation = f" {cite(work)}" if work else ""
        sentences.append(f"{name.capitalize()} ({method}) is {meaning}{citation}.")
    if "sampled" in methods and "k" in run.config:
        sentences.append(
            f"We took k = {' and '.join(map(str, run.config['k']))}; a text of under k tokens has no such score. That "
            "study's own script masks nothing, so its figures cannot be compared with these."
        )
    if most := run.config.get("max_positions"):
        sentences.append(f"A text of over {most} tokens was estimated from {most} of them, drawn at random.")
    return " ".join(sentences)


def of_tests(run: Run) -> str:
    """Says how the means' intervals were made, and how differences were tested if any were."""
    if "contrasts" not in run.tables or run.tables["contrasts"].empty:
        return _MEANS
    return f"{_MEANS} Differences are paired t tests, with Holm's correction {cite('holm1979')}."


def of_sample(run: Run, items: str) -> str:
    """Says how many items were scored, and of how many."""
    counts = run.record.counts.get("items")
    if not counts:
        return ""
    if counts["sampled"] < counts["found"]:
        return f"We scored a random {counts['sampled']:,} of the {counts['found']:,} {items}."
    return f"We scored all {counts['found']:,} {items}."


def _methods(columns: Iterable[str]) -> list[str]:
    return [method for method in dict.fromkeys(map(method_of, columns)) if method in _SCORES]
