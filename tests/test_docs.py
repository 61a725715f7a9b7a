"""The manual's commands run as written, on tiny models and a little data."""

import importlib.util
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import stand_ins
import yaml
from support import ROOT, write

from docs import generate
from trainer import Scorer, resources
from trainer.cli.commands import COMMANDS
from trainer.cli.parsing import parse

pytestmark = pytest.mark.usefixtures("no_figures")
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PAGES |= {f"results/{path.name}": path for path in ROOT.glob("docs/results/*.md")}
MBERT = "google-bert/bert-base-multilingual-cased"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """The words of each of our commands on a page. A shell loop runs for its first value."""
    text = "".join(blocks(page, "(?:ba)?sh")).replace("\\\n", "")
    for variable, value in re.findall(r"^for (\w+) in (\S+)", text, re.MULTILINE):
        text = text.replace(f"${variable}", value)
    lines = re.findall(r"^\s*(?:srun )?(?:\S*python (train|evaluate)\.py|clozeprobe)(.*)", text, re.MULTILINE)
    return [shlex.split(script + rest, comments=True) for script, rest in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if page.startswith("results/") and commands(page)])
def test_the_commands_behind_the_results_parse(page):
    """The guides run their like, and whoever renews a figure runs the command itself."""
    for command, *flags in commands(page):
        assert isinstance(parse(command, flags), COMMANDS[command].kind)


@pytest.mark.parametrize("page", [page for page in PAGES if not page.startswith("results/") and commands(page)])
def test_every_documented_command_runs(cli, model, page, monkeypatch):
    text = PAGES[page].read_text(encoding="utf-8")
    stand_ins.write_files()
    write("mine.yaml", *blocks("configuration.md", "yaml"))
    for name, content in re.findall(r"this as\s`(.+?)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        write(name, content.rstrip())
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")

    for words in commands(page):
        if "--parser" in words and not importlib.util.find_spec("es_core_news_md"):
            continue
        if words[0] == "view":  # it needs wandb's server, so it gets only so far
            assert "wandb" in cli(*words, status=2).err
            continue
        words = [match for word in words for match in (sorted(map(str, Path().glob(word))) if "*" in word else [word])]
        if words[0] == "write":
            words += ["--max-new-tokens", "4"]
        is_run = words[0] in ("train", "evaluate")
        config = cli(*words, "--print-config").out if is_run else ""
        stand_ins.provide(" ".join([*words, config]), model)
        cli(*words, *(stand_ins.shrinking(words, yaml.safe_load(config)) if is_run else []))
        if "--out" in words:
            assert Path(words[words.index("--out") + 1]).exists()


def test_the_demos_commands_parse(cli):
    lines = re.findall(r"python (train|evaluate)\.py(.*)", (ROOT / "Makefile").read_text())
    assert lines
    for script, flags in lines:
        assert "seed:" in cli(script, *shlex.split(flags), "--print-config").out


def test_the_page_of_settings_is_what_the_code_gives():
    assert PAGES["settings.md"].read_text(encoding="utf-8") == generate.page(), "run `make docs`"


@pytest.mark.parametrize("example", blocks("api.md", "python"), ids=["runs", "scorer"])
def test_the_python_examples_run(model, example):
    names = {}
    exec(example.replace(MBERT, model()), names)
    scores = names["scores"]
    texts = scores["text" if "text" in scores else scores.columns[scores.dtypes == "str"][0]]
    assert len(scores) and scores["pll"].tolist() == pytest.approx(
        Scorer(model()).score(texts)["pll"].tolist(), abs=1e-3
    )


@pytest.mark.parametrize("page", ["README.md", "lightning.md"])
def test_the_lightning_example_runs_as_written(cli, model, monkeypatch, page):
    example = blocks(page, "python")[0]
    Path("ud/UD_Spanish-GSD").mkdir(parents=True)
    shutil.copy(resources.SAMPLE, "ud/UD_Spanish-GSD/es_x-ud-dev.conllu")
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    shutil.copytree(model(), MBERT)
    exec(example, names := {})
    scores = names["scores"]
    assert len(example.splitlines()) < 30 and "test/mcc" in names["fit"].callback_metrics
    assert scores["itct"].tolist() == pytest.approx(Scorer(model()).score(scores["text"])["itct"].tolist())
    if "save_pretrained" in example:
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
