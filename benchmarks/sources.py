"""Writes PUD's pairs with each one's English sentence, and with an unrelated one of about the same length."""

import argparse
from pathlib import Path

from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.corpora.treebank import read_treebanks
from trainer.reporting import files
from trainer.runs.run import read_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pairs", type=Path, help="what `clozeprobe pairs` wrote from a PUD treebank; it gains two columns"
    )
    parser.add_argument("--english", default="UD_English-PUD")
    options = parser.parse_args()
    english = {one.sent_id: one.text for _, one in read_treebanks(resolve([options.english]), ReadLog())}
    by_length = sorted(english, key=lambda key: len(english[key]))
    place = {key: number for number, key in enumerate(by_length)}

    def unrelated(key: str) -> str:
        """An id begins with that of its document."""
        others = (other for other in english if other[:6] != key[:6])
        return english[min(others, key=lambda other: abs(place[other] - place[key]))]

    table = read_table(options.pairs).drop(columns="context", errors="ignore")
    ids = table["source_id"].str.removeprefix("kept-")  # which hides from `pairs` that a sentence is translated
    files.write_table(options.pairs, table.assign(source=ids.map(english), unrelated=ids.map(unrelated)))


if __name__ == "__main__":
    main()
