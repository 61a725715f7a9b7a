"""Filling blanks with one model: its own best fillers, or the user's candidates in order."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from trainer.corpora.targets import find_blank
from trainer.modules.engine import Engine
from trainer.modules.runtime import Progress
from trainer.scoring.blanks import around_blank, best_fillers, filled
from trainer.scoring.health import typed_tokens
from trainer.scoring.methods import define_scores

Row = tuple[int, str, float]  # the number of a text, a filler, and its log-probability


def fill(
    engine: Engine, texts: Sequence[str], candidates: Sequence[Sequence[str]], top: int, progress: Progress
) -> pd.DataFrame:
    """A row for each text and filler, indexed by the text's number. A text with no candidates gets its `top` best."""
    model = engine.model
    free = [number for number, given in enumerate(candidates) if not given]
    rows = [*_candidates(engine, texts, candidates, progress), *_best(engine, texts, free, top, progress)]
    frame = pd.DataFrame(rows, columns=["row", "filler", "log_prob"]).astype({"row": int, "log_prob": float})
    frame = frame.sort_values(["row", "log_prob"], ascending=[True, False], kind="stable")
    frame["rank"] = frame.groupby("row")["log_prob"].rank(method="min", ascending=False).astype("Int64")
    frame = frame.assign(model=model.name, text=[texts[row] for row in frame["row"]])
    if lost := int(frame["log_prob"].isna().sum()):
        engine.warn(
            f"Under {model.name}, {lost:,} row(s) have no log_prob: the text is too long or holds a reserved token, "
            "or one piece joins the filler to the text beside it."
        )
    if typed := typed_tokens(model, [*texts, *(filler for given in candidates for filler in given)]):
        engine.warn(typed)
    if model.kind == "causal" and any(any(map(str.isalnum, text[find_blank(text)[1] :])) for text in texts):
        engine.warn(f"{model.name} is a causal model, so it does not see the words after a blank. A masked model does.")
    return frame.set_index("row").rename_axis(None)[["model", "text", "rank", "filler", "log_prob"]]


def _candidates(
    engine: Engine, texts: Sequence[str], candidates: Sequence[Sequence[str]], progress: Progress
) -> Iterator[Row]:
    model = engine.model
    asked = [(number, filler) for number, given in enumerate(candidates) for filler in dict.fromkeys(given)]
    if not asked:
        return
    items = [filled(model, texts[number], filler) for number, filler in asked]
    scored = engine.score(items, define_scores(["target"], model.kind, [], 0, None), progress)
    pieces = scored.pieces
    unknown = pieces.item[pieces.in_target() & (pieces.token == model.tokenizer.unk_token_id)]
    if names := list(dict.fromkeys(asked[row][1] for row in unknown)):
        engine.warn(
            f"{model.name} cannot spell {len(names):,} candidate(s), such as '{names[0]}', and gives them the "
            "log_prob of its unknown token. Leave them out, or use another model."
        )
    yield from ((*pair, log_prob) for pair, log_prob in zip(asked, scored.scores()["target"], strict=True))


def _best(engine: Engine, texts: Sequence[str], numbers: list[int], top: int, progress: Progress) -> Iterator[Row]:
    model = engine.model
    if numbers:
        progress.start(len(numbers))
    for number in numbers:
        found = []
        if around := around_blank(model, texts[number]):
            found = best_fillers(model, texts[number], around, engine.distribution(*around), top)
        yield from ((number, *one) for one in found or [("", math.nan)])
        progress.advance(1)
