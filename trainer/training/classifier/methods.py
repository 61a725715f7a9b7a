"""A classifier's part of the methods paragraph: its examples, its splits, its recipe and its tests."""

from pathlib import Path

from trainer.reporting.references import cite
from trainer.runs.description import listed, of_rule
from trainer.runs.run import Run
from trainer.training.fits import recipe

_EDITS = {
    "spelling": "a misspelt word",
    "pronoun_disagreement": "a subject pronoun that disagrees with its verb",
    "determiner_disagreement": "a determiner that disagrees with its noun",
    "infinitive": "an infinitive in the place of the finite verb",
    "clitic": "a clitic after its finite verb",
    "article_order": "an article after its noun",
    "verb_disagreement": "a verb that disagrees with its subject",
    "modifier_disagreement": "a modifier that disagrees with its noun",
    "fixed_order": "two words whose order is fixed, swapped",
    "pronoun_deletion": "a subject pronoun that the language needs, deleted",
}
_KEPT = {
    "val_mcc": "epoch with the best Matthews' correlation (MCC) on validation",
    "val_loss": "epoch with the lowest validation loss",
    "last": "last epoch",
}


def methods(run: Run) -> str:
    sentences = [
        "The classifier is the model with a two-class head, to tell acceptable sentences from others.",
        *_of_examples(run),
        *_of_splits(run),
        recipe(run),
        *_of_training(run),
        _of_measures(run),
    ]
    return " ".join(filter(None, sentences))


def _of_examples(run: Run) -> list[str]:
    sentences = []
    if run.record.facts["one_class"]:
        sentences += [of_rule(run.record, "dropped"), "Every example was labelled acceptable."]
    elif "examples" in run.record.counts:
        sentences += _of_edits(run)
    if limit := run.config.get("limit"):
        sentences.append(f"We took a seeded sample of at most {limit:,} source sentences.")
    if run.config.get("shuffle_words"):
        sentences.append("As a control, the words of every sentence were shuffled, and the labels left as they were.")
    return sentences


def _of_edits(run: Run) -> list[str]:
    """Says how a treebank's sentences became good and bad examples."""
    counts = run.record.counts["examples"]
    examples = run.tables["examples"]
    kinds = examples.loc[examples["label"] == 0, "kind"].unique()
    edits = "; ".join(_EDITS.get(kind, kind) for kind in kinds)
    rule = "Lopez's filters" if run.config.get("rule") == "paper" else "the lack of a finite, personal main clause"
    sentences = [
        f"Of {counts['sentences']:,} sentences, {counts['excluded']:,} were excluded by {rule}.",
        f"We used {counts['sources']:,}, of which {counts['dropped_sources']:,} have a dropped subject: they were "
        "drawn to make that share a half, and the kinds of edit equally frequent, as far as the data allowed.",
        f"Each gave a good example, and a bad one by one of these edits: {edits}.",
    ]
    if counts.get("pronoun_agreement"):
        sentences.append("Beside a disagreeing pronoun, the good example was given the pronoun that agrees.")
    return sentences


def _of_splits(run: Run) -> list[str]:
    examples = run.tables["examples"]
    sentences = []
    is_from_treebanks = not run.record.counts.keys().isdisjoint({"paper_rule", "strict_rule"})
    if is_from_treebanks:
        sentences.append("The files were pooled and split afresh, with each sentence's examples in one split.")
    if run.config.get("folds"):
        sentences.append(f"The {len(examples):,} examples were cross-validated in {run.config['folds']} folds.")
    else:
        sizes = listed(f"{size:,} {split}" for split, size in examples["split"].value_counts().items())
        sentences.append(f"There were {sizes} examples.")
    if test_data := run.record.facts.get("test_data"):
        sentences.append(f"We also tested on {listed(Path(file['name']).name for file in test_data)}.")
    return sentences


def _of_training(run: Run) -> list[str]:
    """Returns what a classifier adds to the recipe of any fit."""
    sentences = []
    if most := run.config.get("max_pieces"):
        sentences.append(f"Training took only the sentences of at most {most} tokens.")
    if run.config.get("context"):
        sentences.append("The classifier read each example after its context.")
    if run.config.get("class_weights"):
        sentences.append("The two classes weighed the same in the loss.")
    if patience := run.config.get("patience"):
        sentences.append(f"Training stopped after {patience} epoch(s) with no gain on validation.")
    sentences.append(f"We kept the {_KEPT[run.record.facts['select']]}.")
    if run.config.get("choose_threshold"):
        sentences.append("The threshold was chosen on the validation split.")
    return sentences


def _of_measures(run: Run) -> str:
    if run.record.facts["one_class"]:
        return "We report the cross-entropy loss. With one class, neither it nor accuracy measures grammar."
    return (
        "We report accuracy, MCC, F1 and the area under the ROC curve (AUROC). The main baseline is a logistic "
        "regression on character 1- to 5-grams. Accuracies are compared by paired t tests, clustered by source "
        f"sentence, with Holm's correction {cite('holm1979')}."
    )
