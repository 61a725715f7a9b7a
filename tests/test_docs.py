"""The manual's commands run as written, but on a tiny model and with the sample in place of a treebank."""

import importlib.util
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from chats import chat_model
from support import ROOT, shared, write

from trainer import Scorer, resources

pytestmark = pytest.mark.usefixtures("no_figures")
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PAGES |= {f"results/{path.name}": path for path in ROOT.glob("docs/results/*.md")}
MBERT = "google-bert/bert-base-multilingual-cased"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def commands(text):
    lines = re.findall(r"^\s*(?:\S*python (train|evaluate)\.py|clozeprobe)(.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(script + rest, comments=True) for script, rest in lines]


@pytest.mark.parametrize("page", ["your-table.md", "your-design.md", "your-text.md", "chat.md"])
def test_the_worked_pages_run_on_their_own_files(cli, model, page):
    text = PAGES[page].read_text(encoding="utf-8")
    if "--parser" in text:
        pytest.importorskip("es_core_news_md")
    for name, content in re.findall(r"this as\s`(.+?)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        write(name, content.rstrip())
    stand_ins = {MBERT: model(), "distilbert/distilgpt2": model("gpt2")}
    stand_ins["HuggingFaceTB/SmolLM2-135M-Instruct"] = chat_model("qwen", Path("chat"), max_position_embeddings=256)
    for words in commands("".join(blocks(page, "bash"))):
        cli(*(stand_ins.get(word, word) for word in words))
        assert Path(words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize("page", ["README.md", "walkthrough.md", "wandb.md", "configuration.md"])
def test_the_documented_commands_run(cli, model, page, monkeypatch):
    text = PAGES[page].read_text(encoding="utf-8")
    for name in {"UD_Spanish-GSD", "UD_Spanish-AnCora", "UD_Spanish-PUD", *re.findall(r"UD_[A-Z][a-z]+-\w+", text)}:
        Path("ud", name).mkdir(parents=True)
        shutil.copy(resources.SAMPLE, f"ud/{name}/es_x-ud-dev.conllu")
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    for name in ("UD_German-GSD", "UD_German-PUD") * ("accent-de " in text):
        Path("ud", name).mkdir()
        sentences = next(shared(f"ud/{name}").glob("*.conllu")).read_text(encoding="utf-8").split("\n\n")
        write(f"ud/{name}/de_x-ud-dev.conllu", "\n\n".join(sentences[:60]))
    stand_in = shutil.copytree(model(), MBERT)
    for name in ("sentences.txt", "human.txt", "chatbot.txt"):
        write(name, "Ella llegó ayer.", "Vino Ana.")
    write("pairs.csv", "good,bad,source", "Yo como.,Yo come.,I eat.")
    write("judgments.csv", "text,label", *(f"la casa {n},{n % 2}" for n in range(12)))
    write("mine.yaml", *blocks("configuration.md", "yaml"))
    found = commands("".join(blocks(page, "bash")))
    assert found
    for words in found:
        if "--parser" in words and not importlib.util.find_spec("es_core_news_md"):
            continue
        if "--models" in words:
            start = words.index("--models")
            end = next((at for at in range(start + 1, len(words)) if words[at].startswith("--")), len(words))
            del words[start:end]
        words += ["--layers", "2", "--freeze", "1"] * ("prodrop-strong" in words)  # the stand-in has two
        limit = 16 if "adapt" in words else 8
        chosen = chat_model("qwen", Path("chat")) if "--chat" in words else stand_in
        cli(*words, *(["--models", chosen, "--limit", limit] if words[0] in ("train", "evaluate") else []))


def test_the_commands_behind_the_figures_and_the_demo_parse(cli):
    results = [
        block for page in PAGES if page.startswith(("results/", "atlas", "lora")) for block in blocks(page, "bash")
    ]
    found = commands("".join(results) + (ROOT / "Makefile").read_text())
    assert len(found) > 8
    for words in (words for words in found if words[0] in ("train", "evaluate")):
        assert "seed:" in cli(*words, "--print-config").out


@pytest.mark.parametrize("page", ["README.md", "api.md", "scorer.md", "your-table.md"])
def test_the_python_examples_run(model, page):
    [example] = blocks(page, "python")
    names = {}
    exec(example.replace(MBERT, model()), names)
    scores = names["scores"]
    texts = scores["text" if "text" in scores else scores.columns[scores.dtypes == "str"][0]]
    assert len(scores) and scores["pll"].tolist() == pytest.approx(
        Scorer(model()).score(texts)["pll"].tolist(), abs=1e-3
    )


def test_the_lightning_example_runs_as_written(cli, model, monkeypatch):
    example = blocks("lightning.md", "python")[0]
    Path("ud/UD_Spanish-GSD").mkdir(parents=True)
    shutil.copy(resources.SAMPLE, "ud/UD_Spanish-GSD/es_x-ud-dev.conllu")
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    shutil.copytree(model(), MBERT)
    exec(example, names := {})
    scores = names["scores"]
    assert len(example.splitlines()) < 30 and "test/mcc" in names["fit"].callback_metrics
    assert scores["itct"].tolist() == pytest.approx(Scorer(model()).score(scores["text"])["itct"].tolist())
    cli("predict", "--model", "classifier", "--data", write("t.txt", "Comí ayer."), "--out", "rated.csv")


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "data/samples/README.md", ROOT / "docs/notebook.ipynb"])
def test_every_link_and_anchor_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
            headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", PAGES["architecture.md"].read_text(encoding="utf-8"))
    assert named and [file for file in named if not (ROOT / "trainer" / file).exists()] == []


def test_the_notebook_runs_from_its_table_to_its_figure(cli, model, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads((ROOT / "docs/notebook.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]).replace("distilbert/distilgpt2", model("gpt2")), names)
    assert Path("attraction.pdf").read_bytes().startswith(b"%PDF")
    [interaction] = names["run"].tables["contrasts"].query("group == 'noun:verb'")["difference"]
    assert abs(interaction) == pytest.approx(abs(names["margins"].diff(axis=1)["plural"].mean()), abs=1e-4)
