"""Tiny models and a little data, under the names that the manual's commands use, in the working folder."""

import re
import shutil
from pathlib import Path

import essays
import toy_language
import yaml
from chats import chat_model
from support import shared, write

from trainer import resources
from trainer.cli import main

_MODEL = r"(?:google-bert|google|dccuchile|FacebookAI|distilbert|openai-community|HuggingFaceTB|nlpaueb)/[\w.-]+"
_CODES = {name: code for code, name in yaml.load(resources.LANGUAGE_NAMES.read_bytes(), yaml.BaseLoader).items()}
_SENTENCES = ["Ella llegó ayer.", "Vino Ana."]


def write_files():
    for name in ("sentences.txt", "human.txt", "chatbot.txt", "system1.txt", "system2.txt"):
        write(name, *_SENTENCES)
    write("documents.tsv", "news\ta", "news\tb")
    write("pairs.csv", "good,bad,source", "Yo como.,Yo come.,I eat.")
    write("judgments.csv", "text,label", *(f"la casa {n},{n % 2}" for n in range(24)))


def provide(text, model):
    """Makes a stand-in for each model and treebank that the text names."""
    for name in set(re.findall(_MODEL, text)):
        if Path(name).exists():
            continue
        if "Instruct" in name:
            chat_model("qwen", Path(name), max_position_embeddings=256)
        elif "t5" in name:
            shutil.copytree(model("t5"), name)
        elif re.search("gpt|SmolLM", name):
            shutil.copytree(model("gpt2"), name)
        else:
            shutil.copytree(model("spanish"), name)
    for name in set(re.findall(r"UD_[A-Z][a-z]+-\w+", text)):
        folder = Path("ud", name)
        if folder.exists():
            continue
        folder.mkdir(parents=True)
        language = name.removeprefix("UD_").partition("-")[0]
        if language == "German":  # its constructions need real trees
            file = min(shared(f"ud/{name}").glob("*.conllu"))
            write(folder / file.name, "\n\n".join(file.read_text(encoding="utf-8").split("\n\n")[:300]))
        elif language != "Spanish" and "--test-data" in text:  # it must not be the training data again
            shutil.move(toy_language.treebank(_CODES[language], size=40), folder)
        else:
            shutil.copy(resources.SAMPLE, folder / f"{_CODES[language]}_x-ud-dev.conllu")
    if "COWS-L2H" in text and not Path("ud/cowsl2h").exists():
        essays.corpus("ud/cowsl2h", writers=8)
    if "MMM-universals" in text:
        main(["generate", "--size", "8", "--out", "ud/MMM-universals"])


def shrinking(words, config):
    """Returns the flags that make a run small, given its settings."""
    flags = []
    if "--models" not in words and len(config.get("models", ())) > 1:
        flags += ["--models", config["models"][-1]]
    if config.get("study") == "atlas":
        flags += ["--atlas.max-pairs", 2]
    elif "limit" in config:
        flags += ["--limit", 24 if config.get("job") == "adapt" else 12]
    if words[0] == "train":
        flags += ["--test-limit", 4] if config.get("test_data") else []
        flags += ["--test-fraction", 0.3] if "--adapt.save-every" in words else []
        flags += [] if "--seeds" in words else ["--seeds", 0]
        flags += [] if config.get("sweep", {}).get("epochs") else ["--epochs", 1]
        flags += ["--layers", 2, "--freeze", 1] if config.get("layers") else []  # the stand-in has two
    if config["trainer"].get("num_nodes"):
        flags += ["--trainer.devices", 1, "--trainer.num_nodes", 1]
    return flags
