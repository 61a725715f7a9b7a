"""The page for adjacent repeats in natural text."""

import math

from trainer.reporting import cells
from trainer.reporting.page import Page, Table
from trainer.reporting.rows import rows_of
from trainer.runs.run import Run

_PAPER_PIECES = 1_000_000


def page(run: Run) -> Page:
    counts, names = run.tables["repetition"], run.names

    def rate(value: float) -> str:
        return f"{value:.1e}" if math.isfinite(value) else cells.UNDEFINED

    rows = [
        {
            "data": cells.short_names(counts["data"].unique())[row["data"]],
            "tokenizer": names[row["model"]] if len(run.models) > 1 else "",
            "pieces": f"{row['pieces']:,}",
            "types": f"{row['types']:,}",
            "repeats": f"{row['repeats']:,}",
            "of whole words": f"{row['word_repeats']:,}",
            "repeats/pieces": rate(row["p_repeat"]),
            "1/types": rate(row["p_uniform"]),
            "Σp²": rate(row["p_unigram"]),
        }
        for row in rows_of(counts)
    ]
    note = (
        "Identical adjacent pieces within a sentence, once punctuation and unknown pieces are removed. 1/types is "
        "chance if all pieces were equally common; Σp² is chance at their real frequencies."
    )
    below = [int((counts["p_repeat"] < counts[chance]).sum()) for chance in ("p_uniform", "p_unigram")]
    finding = f"Repeats are rarer than 1/types in {below[0]} of {len(counts)} text(s), and than Σp² in {below[1]}."
    cautions = []
    if counts["pieces"].min() < _PAPER_PIECES / 2:
        cautions.append(
            "The paper counted a million pieces of Wikipedia for each language. A far smaller text has few "
            "repeats and fewer types, so its 1/types cannot be compared with the paper's."
        )
    return Page("Adjacent repeats", finding, [Table("table3", "Table 3. Repeats against chance", rows, note)], cautions)
