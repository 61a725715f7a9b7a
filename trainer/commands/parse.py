"""`clozeprobe parse`: running text, as sentences and trees in CoNLL-U."""

from collections import Counter
from pathlib import Path

from trainer.config.settings import ParseSettings
from trainer.corpora.log import UniqueIds
from trainer.errors import ClozeprobeError
from trainer.inputs.reading import Inputs
from trainer.reporting import files
from trainer.reporting.terminal import Terminal

_SENT_ID = "# sent_id = "


def run(settings: ParseSettings) -> None:
    terminal = Terminal()
    out = Path(settings.out)
    if out.suffix.lower() not in (".conllu", ".conll"):
        raise ClozeprobeError(f"{out} should end in .conllu, so that it is read as a treebank. Choose another --out.")
    inputs = Inputs(settings, terminal)
    sources = inputs.resolve(out=out, parse_trees=True)
    inputs.report()
    ids = UniqueIds()
    counts = Counter[str]()
    with files.whole(out) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        for source in sources:
            for line in source.lines(inputs.log):
                if line.startswith(_SENT_ID):
                    counts["sentences"] += 1
                    if len(sources) > 1:  # one file's ids are distinct already, and need not be remembered
                        line = _SENT_ID + ids.claim(line.removeprefix(_SENT_ID))
                counts["words"] += line[:1].isdigit()
                file.write(f"{line}\n")
    terminal.say(f"Wrote {counts['sentences']:,} sentence(s) and {counts['words']:,} word(s) to {out}")
