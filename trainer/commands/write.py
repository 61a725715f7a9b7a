"""`clozeprobe write`: a model's reply to each line of a source, in a file that `rates` can align with others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from trainer.config.settings import WriteSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.lines import REPEATS_SOURCE, marks_file, read_lines
from trainer.corpora.prompts import columns_in, filled
from trainer.errors import ClozeprobeError
from trainer.inputs.reading import Inputs
from trainer.reporting import files, specs
from trainer.reporting.cells import display_name
from trainer.reporting.terminal import Terminal
from trainer.runtime.interrupts import Interrupted
from trainer.seeding import rng_for, sample_evenly
from trainer.writing import replies
from trainer.writing.journal import Journal
from trainer.writing.replies import NOT_ASKED, OK, Reply, Request, Writer, status_of

_SHOWN = 3
_MARKS = {
    replies.CUT_OFF: "cut off (raise --max-new-tokens)",
    replies.EMPTY: "empty",
    REPEATS_SOURCE: "only a repeat of the source",
    replies.TOO_LONG: "with a prompt that is too long for the model",
    replies.REFUSED: "refused",
}


def run(settings: WriteSettings) -> None:
    terminal = Terminal()
    inputs = Inputs(settings, terminal)
    out = Path(settings.out)
    is_table = out.suffix.lower() == ".csv"
    if len(settings.models) > 1 and not is_table:
        raise ClozeprobeError("A text file holds one model's replies. Give one model, or an --out that ends in .csv.")
    lines = [line for source in inputs.resolve(out=out) for line in read_lines(source, inputs.columns, inputs.log)]
    requests = _requests(lines, settings)
    inputs.report()
    if not requests:
        raise inputs.log.nothing_read(source.name for source in inputs.sources)

    writers = {name: _writer(name, settings) for name in settings.models}  # so that a wrong name waits for no work
    journal = Journal(out)
    tables = []
    for name, writer in writers.items():
        answers = _answers(name, writer, list(requests.values()), journal, settings, terminal)
        tables.append(_table(name, lines, requests, answers))
    table = pd.concat(tables, ignore_index=True)

    marked = table[~table["status"].isin([OK, NOT_ASKED])]
    if is_table:
        own_cells = [{name: cell for name, cell in line.items() if name != "text"} for line in lines]
        files.write_table(out, with_own_columns(table, own_cells * len(tables)))
    else:
        _write_text(out, table, marked)
    journal.path.unlink(missing_ok=True)

    asked = table[table["status"] != NOT_ASKED]
    columns = {"line": "{line}", "source": "{source_text:.44}", "reply": "{text:.44}"}
    terminal.table(specs.table("replies", "The first replies", asked.head(_SHOWN), columns))
    terminal.say(f"\nWrote {len(asked):,} replies for {len(lines):,} line(s) to {out}")
    if len(marked):
        counts = ", ".join(f"{n:,} {_MARKS[status]}" for status, n in marked["status"].value_counts().items())
        terminal.say(f"Marked in {'its column status' if is_table else marks_file(out)}: {counts}.", "yellow")


def _requests(lines: Sequence[Mapping[str, str]], settings: WriteSettings) -> dict[int, Request]:
    """Returns the request for each line that is to be answered, by its place."""
    if not columns_in(settings.prompt):
        raise ClozeprobeError("--prompt does not say where each line goes. Put {text} in it.")
    places = [str(place) for place, line in enumerate(lines) if line["text"]]
    uses: Counter[str] = Counter()
    requests = {}
    for place in sorted(map(int, sample_evenly([places], settings.limit, settings.seed))):
        prompt = filled(settings.prompt, lines[place])
        uses[prompt] += 1  # equal lines get samples of their own
        seed = rng_for(settings.seed, "write", prompt, uses[prompt]).getrandbits(31) if settings.temperature else 0
        requests[place] = Request(prompt, seed)
    return requests


def _writer(name: str, settings: WriteSettings) -> Writer:
    if settings.server:
        from trainer.writing.server import ServerWriter

        return ServerWriter(name, settings)

    from trainer.writing.local import LocalWriter

    return LocalWriter(name, settings)


def _answers(
    name: str, writer: Writer, requests: list[Request], journal: Journal, settings: WriteSettings, terminal: Terminal
) -> dict[Request, Reply]:
    """Returns the reply to each request: from the journal, or else from the model."""
    recipe = writer.identity, settings.temperature, settings.max_new_tokens, settings.seed
    answers = {request: reply for request in requests if (reply := journal.get([recipe, request]))}
    waiting = [request for request in dict.fromkeys(requests) if request not in answers]
    if answers:
        terminal.status(f"Going on: {len(answers):,} replies are in {journal.path}.")
    try:
        with terminal.progress(f"Writing with {display_name(name)}") as bar:
            bar.start(sum(len(request.prompt) for request in waiting))
            for batch in filter(None, writer.replies(waiting)):
                for request, reply in batch.items():
                    journal.add([recipe, request], reply)
                answers |= batch
                bar.advance(sum(len(request.prompt) for request in batch))
    except Interrupted as stop:
        stop.saved = "The replies so far are kept."
        stop.flags += ["--overwrite"] if settings.overwrite else []
        raise
    return answers


def _table(
    name: str, lines: Sequence[Mapping[str, str]], requests: Mapping[int, Request], answers: Mapping[Request, Reply]
) -> pd.DataFrame:
    rows = []
    for place, line in enumerate(lines):
        row = {"model": name, "line": place + 1, "source_text": line["text"], "text": "", "status": NOT_ASKED}
        if request := requests.get(place):
            row["text"] = answers[request].text
            row["status"] = status_of(answers[request], line["text"], request.prompt)
        rows.append(row)
    return pd.DataFrame(rows)


def _write_text(out: Path, table: pd.DataFrame, marked: pd.DataFrame) -> None:
    if len(marked):
        files.write_table(marks_file(out), marked)
    else:
        marks_file(out).unlink(missing_ok=True)
    files.write_text(out, "".join(" ".join(text.split()) + "\n" for text in table["text"]))
