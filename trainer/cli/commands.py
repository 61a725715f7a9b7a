"""The commands, grouped by what a user wants. Each one's code is `run` in a module of trainer.commands."""

from typing import NamedTuple

from trainer.config import settings
from trainer.config.base import Settings


class Command(NamedTuple):
    kind: type[Settings]  # a run's settings are of a subclass, which --study or --job chooses
    summary: str
    examples: dict[str, str]  # what each does, and its flags
    required: str = ""
    common: str = ""  # the other settings that --help explains


COMMANDS = {
    "evaluate": Command(
        settings.RunSettings,
        "Score models on treebanks, sentences or pairs; or count word orders in texts.",
        {
            "subject pronouns, where writers drop them": "--config prodrop --data UD_Spanish-GSD --models M",
            "the cloze task (ITCT) on artificial languages": "--config recursion --corpus.size 30",
            "a model's pull towards English word order": "--config atlas --data UD_Polish-LFG UD_German-GSD --models M",
            "your own sentences or minimal pairs": "--data pairs.csv --models M",
            "a chat model, with a prompt": "--data pairs.csv --models M --prompt 'Translate: {source}'",
            "a curve over checkpoints": "--config prodrop --models FOLDER --series",
            "two translations": "--config rates --data a.txt b.txt --rates.aligned --parser es_core_news_md",
        },
        common="data models out study reference methods limit series layers prompt system parser rates.aligned",
    ),
    "fill": Command(
        settings.FillSettings,
        "Give the likeliest fillers of a blank, ___, or rank your own.",
        {"five fillers for each line": "--data blanks.txt --models M --out fillers.csv"},
        "data out",
        "models top",
    ),
    "write": Command(
        settings.WriteSettings,
        "Have a model answer each line of a source, such as by translating it.",
        {
            "translations": "--data en.txt --models M --prompt 'Translate into Spanish: {text}' --out es.txt",
            "through a server": "--data en.txt --models M --server http://localhost:8000/v1 --out replies.csv",
        },
        "data models out",
        "prompt server temperature max_new_tokens limit",
    ),
    "pairs": Command(
        settings.PairsSettings,
        "Write a treebank's pairs, to read or edit. Loads no model.",
        {"a sample of the atlas's pairs": "--data UD_Polish-LFG --max-pairs 100 --out pairs.csv"},
        "data out",
        "constructions max_pairs language",
    ),
    "generate": Command(
        settings.GenerateSettings,
        "Write the four artificial corpora of the recursion study.",
        {"corpora of 200 rows": "--size 200 --out corpora"},
        "out",
        "size seed",
    ),
    "parse": Command(
        settings.ParseSettings,
        "Turn running text into sentences and trees, with spaCy.",
        {"a Spanish text": "--data text.txt --parser es_core_news_md --out text.conllu"},
        "data parser out",
    ),
    "extract": Command(
        settings.ExtractSettings,
        "Label the clauses of a treebank by their subject.",
        {"each clause of a treebank": "--data UD_Spanish-GSD --out clauses.csv"},
        "data out",
        "rule language parser",
    ),
    "train": Command(
        settings.RunSettings,
        "Fine-tune an acceptability classifier, or plant or cure an accent.",
        {
            "the pro-drop classifier, from a treebank": "--data UD_Spanish-GSD --models M",
            "a classifier, from your labels": "--config acceptability --data judgments.csv --models M",
            "plant an accent with LoRA": "--config adapt --data sample-de --models M --lora.rank 8",
            "go on after a stop": "--resume --out runs/mine",
        },
        common="data models out job epochs batch_size lr seeds limit resume lora.rank adapt.english_share",
    ),
    "predict": Command(
        settings.PredictSettings,
        "Rate sentences with a classifier that `train` exported.",
        {"with a run's model": "--model runs/mine --data sentences.txt --out rated.csv"},
        "model data out",
    ),
    "report": Command(
        settings.ReportSettings,
        "Set finished runs side by side. Loads no model.",
        {"two runs": "runs/a runs/b --out runs/both"},
        "out",
        "runs",
    ),
    "view": Command(
        settings.ViewSettings,
        "Save a view of the results, loss curves and examples to your wandb project.",
        {"in the project `accent`": "--project accent"},
        common="project entity name",
    ),
}
_AIMS = {
    "Test a model, or a text": "evaluate write fill",
    "Fine-tune": "train predict",
    "Make data": "pairs parse extract generate",
    "Compare runs": "report view",
}


def overview() -> str:
    paragraphs = ["usage: clozeprobe COMMAND [options]"]
    for aim, names in _AIMS.items():
        lines = [f"  {name:9} {COMMANDS[name].summary}" for name in names.split()]
        paragraphs.append("\n".join([aim, *lines]))
    paragraphs.append("Each command's --help opens with examples.")
    return "\n\n".join(paragraphs)
