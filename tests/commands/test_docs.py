"""The manual's commands run as written, but on a tiny model and with the sample in place of a treebank."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, write

from trainer import resources

pytestmark = pytest.mark.usefixtures("no_figures")
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MBERT = "google-bert/bert-base-multilingual-cased"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def commands(text):
    lines = re.findall(r"^\s*(?:\S*python (train|evaluate)\.py|clozeprobe)(.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(script + rest, comments=True) for script, rest in lines]


@pytest.mark.parametrize("page", ["README.md", "walkthrough.md", "wandb.md", "configuration.md"])
def test_the_documented_commands_run(cli, model, page, monkeypatch):
    Path("ud/UD_Spanish-GSD").mkdir(parents=True)
    shutil.copy(resources.SAMPLE, "ud/UD_Spanish-GSD/es_gsd-ud-dev.conllu")
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    stand_in = shutil.copytree(model(), MBERT)
    write("sentences.txt", "Comí ayer.", "Vino Ana.")
    write("pairs.csv", "good,bad", "Yo como.,Yo come.")
    write("judgments.csv", "text,label", *(f"la casa {n},{n % 2}" for n in range(12)))
    write("mine.yaml", *blocks("configuration.md", "yaml"))
    found = commands("".join(blocks(page, "bash")))
    assert found
    for words in found:
        if "--models" in words:
            start = words.index("--models")
            end = next((at for at in range(start + 1, len(words)) if words[at].startswith("--")), len(words))
            del words[start:end]
        cli(*words, *(["--models", stand_in, "--limit", 8] if words[0] in ("train", "evaluate") else []))


def test_the_commands_behind_the_figures_and_the_demo_parse(cli):
    found = commands("".join(blocks("results.md", "bash")) + (ROOT / "Makefile").read_text())
    assert len(found) > 8
    for words in found:
        assert "models:" in cli(*words, "--print-config").out


@pytest.mark.parametrize("page", ["README.md", "api.md"])
def test_the_python_examples_run(model, page):
    [example] = blocks(page, "python")
    names = {}
    exec(example.replace(MBERT, model()), names)
    assert names["scores"]["pll"].notna().all()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")):
        path = PAGES[page].parent / target
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
