"""Reports, typeset tables, and the comparison of runs."""

import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from scipy import stats
from support import record, report, table, write

import trainer
from trainer import resources
from trainer.reporting import plots, references
from trainer.reporting.documents import to_latex, to_markdown
from trainer.reporting.page import Page, Table
from trainer.reporting.specs import fill
from trainer.reporting.terminal import Terminal
from trainer.stats.estimates import TOO_FEW, Estimate

HOSTILE = '<img src=x onerror="document.title=7*7"><script>document.title=7*7</script>'


def test_a_report_is_one_page_in_which_users_text_stays_text(cli, model, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    name = shutil.copytree(model(), "_$x^{$ [bold]<b>&")
    shown = cli("evaluate", "--data", write("t.txt", HOSTILE, "la casa"), "--models", name, "--out", "r")
    assert name in shown.out
    assert Path("r/figures/distributions.pdf").read_bytes().startswith(b"%PDF")
    shutil.copy("r/report.html", "alone.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync dump-dom{' no-sandbox' * (hasattr(os, 'geteuid') and os.geteuid() == 0)}"
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    page = subprocess.run(
        [*command, (tmp_path / "alone.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>Sentence scores" in page and "[bold]&lt;b&gt;&amp;" in page and ">onerror</span>" in page
    assert "<script" not in page and "<b>" not in page
    assert page.count("<img") == page.count('src="data:image/svg+xml') == 1


def test_typeset_cells_stay_text():
    grid = Table(
        "t",
        "Table 1. A & B",
        [{"model": r"[a]_1 \input{x} 50% $#~^", "x": "-1.5e-05"}, {"model": "a|b <i>[x](y)", "x": "2"}],
    )
    latex, markdown = to_latex(grid, ["one\n\\two"]), to_markdown(grid, [])
    assert (
        r"{[}a{]}\_1 \textbackslash{}input\{x\} 50\% \$\#\textasciitilde{}\textasciicircum{} & $-$1.5e-05 \\" in latex
    )
    assert latex.startswith("% one \\two\n") and r"\caption{A \& B.}" in latex and "{lr}" in latex
    assert r"| a\|b \<i\>[x]\(y) | 2 |" in markdown


def test_a_template_gives_nothing_where_a_value_is_missing_and_leaves_a_users_braces_alone():
    row = {"model": "{n}", "reference": "", "n": 1200, "ties": 0, "auc": float("nan"), "condition": "all"}
    assert fill("{model}: {n:,}", row) == "{n}: 1,200"
    for template in ("{model} − {reference}", "{ties:count}", "{auc:.2f}", "in {condition:part}", "{region}"):
        assert fill(template, row) == ""


def test_a_difference_that_is_only_rounding_is_shown_as_zero():
    def shown(difference):
        return fill("{difference:interval}", Estimate(difference, n=3).row())

    assert (shown(0.3 - 0.1 - 0.2), shown(2.5e-9)) == ("0.0000", "2.50e-09")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(("packages", "overflows"), [("booktabs", True), ("booktabs,graphicx", False)])
def test_a_table_compiles_and_shrinks_to_fit(tmp_path, packages, overflows):
    wide = to_latex(Table("t", "T", [{"model": r"[ñ]_%&#{$~^\x" * 20, "x": "-1 †"}] * 2), [])
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    write(tmp_path / "t.tex", preamble, wide, r"\end{document}")
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "-draftmode", "t"], cwd=tmp_path, capture_output=True, check=True
    )
    assert (b"Overfull" in log.stdout) == overflows


def test_a_narrow_terminal_never_cuts_a_number(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("FORCE_COLOR", "1")
    numbers = {"a": "-105.9 [-111.2, -100.6]", "b": "0.0443 [0.0403, 0.0482]"}
    Terminal().table(Table("t", "T", [{"model": "x" * 40 + "\x1b[2J"} | numbers]))
    out = capsys.readouterr().out
    assert all(number in out for number in numbers.values()) and "\x1b[2J" not in out


def test_runs_are_paired_only_on_the_same_data(cli, model):
    for name, folder, limit in (("a", model(), 9), ("b", model("roberta"), 9), ("c", model(), 8)):
        cli("evaluate", "--models", folder, "--limit", limit, "--methods", "pll", "--out", name)
    for name, lr in (("d", 0.01), ("e", 0.02)):
        cli("train", "--models", model(), "--limit", 30, "--epochs", 1, "--lr", lr, "--out", name)
        shutil.rmtree(f"{name}/models")
    shown = cli("report", *"abcde", "--out", "all")
    contrasts = table("all/contrasts.csv")
    assert contrasts[["first", "second", "method"]].values.tolist() == [["a", "b", "pll"], ["d", "e", "accuracy"]]
    expected = stats.ttest_rel(table("b/scores.csv")["pll"], table("a/scores.csv")["pll"])
    assert contrasts["t"][0] == pytest.approx(expected.statistic)
    settings = Path("all/tables/settings.md").read_text()
    assert "| lr |" in settings and "| limit |" in settings and "| seed |" not in settings
    assert Path("all/figures/loss.svg").exists() and record("a")["signatures"][0] in report("all")
    assert all(f"{name}: {trainer.load_run(name).finding}" in shown.out for name in "abcde")

    assert "is a run folder" in cli("report", "a", "--out", "b", status=2).err
    for change, message in (({"state": "running"}, "did not finish"), ({"format_version": 99}, "newer clozeprobe")):
        write("c/run.json", json.dumps(record("a") | change))
        assert message in cli("report", "c", "--out", "x", status=2).err


def test_many_groups_give_one_screen_that_starts_with_all_pairs_together(cli, model, no_figures):
    data = write("p.csv", "good,bad,group", *(f"la casa {n},{n} la casa,g{n}" for n in range(200)))
    lines = cli("evaluate", "--data", data, "--models", model(), "--methods", "pll", "--out", "r").out.splitlines()
    assert len(lines) < 45 and "171 more row(s)" in "".join(lines)
    assert "overall" in next(line for line in lines if line.startswith("pll"))
    assert "g199" in Path("r/report.html").read_text() and len(table("r/pairs.csv")) == 201


def test_only_a_slow_step_is_announced(monkeypatch, capsys):
    terminal, said = Terminal(), threading.Event()
    monkeypatch.setattr(terminal, "status", lambda message: print(message) or said.set())
    with terminal.step("Quick"):
        pass
    monkeypatch.setattr("trainer.reporting.terminal._SECONDS_UNANNOUNCED", 0.001)
    with terminal.step("Slow"):
        said.wait(60)
    assert capsys.readouterr().out.split(" (")[0] == "Slow"


def test_a_classifiers_summary_is_not_set_among_scores(cli, stored):
    cli("report", "trained", "--out", "all")
    assert Path("all/tables/results.md").exists() and not Path("all/tables/scores.md").exists()


def test_a_report_says_what_was_asked_and_ends_with_methods_that_cite_what_they_use(cli, model, no_figures):
    said = cli("evaluate", "--models", model(), "--limit", 7, "--k", 3, "--out", "r").out
    assert "Dropped subjects, zero-shot: Spanish" in said and "Model: bert. Data: sample." in said
    assert "the sampled score (sampled_k3) has a mean" in said
    methods = Path("r/methods.md").read_text(encoding="utf-8")
    facts = [
        "random 7 of the 90",
        "k = 3",
        "iterative token-level cloze task",
        record("r")["models"][0]["revision"][7:15],
    ]
    assert all(fact in methods and fact in report("r") for fact in facts)
    entries = re.findall(r"@\w+\{(\w+),", Path("r/references.bib").read_text(encoding="utf-8"))
    assert "t tests" not in methods  # one model in one condition has nothing to compare
    assert entries == ["devarda2022", "kauf2023", "lopez", "salazar2020", "wolf2020"]
    page = Path("r/report.html").read_text(encoding="utf-8")
    assert page.partition("<details>")[0].count("<table") == 2  # the examples, and the main table

    said = cli(
        "evaluate", "--config", "quick", "--data", write("t.txt", "la casa"), "--models", model(), "--out", "s"
    ).out
    assert "Sentence scores" in said and "dropped" not in Path("s/methods.md").read_text(encoding="utf-8")

    cli("evaluate", "--data", "sample", "t.txt", "--limit", 2, "--models", model(), "--out", "mixed")
    assert "model-written" in methods and "model-written" not in Path("mixed/methods.md").read_text(encoding="utf-8")


def test_a_text_that_is_cut_short_shows_it():
    assert [fill("{text:.5}", {"text": text}) for text in ("casas", "casitas")] == ["casas", "casi…"]


def test_the_terminal_has_one_table_that_fits_and_counts_what_it_leaves_out(capsys):
    wide = {f"measure number {n}": "-105.9 [-111.2, -100.6]" for n in range(5)}
    rows = [
        {"model": "m" * 40, "x [95% CI]": "1.0 [0.5, 1.5]", **wide, "note": note} for note in ("", TOO_FEW, TOO_FEW)
    ]
    Terminal().show(Page("T", "Found.", [Table("a", "First", rows), Table("b", "Second", rows)]), Path("r"))
    lines = capsys.readouterr().out.splitlines()
    assert (
        max(map(len, lines)) <= 100 and "Second" not in lines and sum("1.0 [0.5, 1.5]" in line for line in lines) == 1
    )
    assert "The report has 2 row(s) that are too few to tell, and 3 more column(s)." in lines


def test_a_row_is_left_out_by_its_note_and_not_by_another_cell():
    rows = [{"condition": "too few", "word held constant": "too few", "note": ""}, {"note": TOO_FEW}]
    assert Table("a", "First", rows).telling_rows == rows[:1]


def test_the_methods_give_the_treebanks_release_and_who_strips_accents(cli, model, no_figures):
    downloaded = resources.treebank_cache() / "r2.9" / "UD_Spanish-Tiny"
    downloaded.mkdir(parents=True)
    shutil.copy(resources.SAMPLE, downloaded / "es_tiny-ud-dev.conllu")
    shutil.copy(resources.SAMPLE, "es_mine-ud-test.conllu")
    cli("evaluate", "--data", "UD_Spanish-Tiny@r2.9", "--models", model(), model("uncased"), "--limit", 2, "--out", "a")
    cli("evaluate", "--data", "es_mine-ud-test.conllu", "--models", model(), "--limit", 2, "--out", "b")

    named, local = (Path(run, "methods.md").read_text(encoding="utf-8") for run in "ab")
    assert "from release 2.9." in named and f". {model('uncased')} read the text with its accents stripped." in named
    assert "from local copies of release" in local and "stripped" not in local


def test_a_model_is_cited_only_by_its_own_name():
    assert references.cite_model("google-bert/bert-base-cased@main") == "(Devlin et al. 2019)"
    assert references.cite_model("google-bert/bert-base-german-cased") == ""
    assert "models" not in references.bibtex("(Devlin et al. 2019)")


def test_a_report_shows_texts_even_where_no_word_has_a_score(cli, model, no_figures):
    text = "la casa de la casa"
    cli("evaluate", "--data", write("t.txt", text), "--models", model(), "--methods", "sampled", "--out", "r")
    assert f"| {text} |" in Path("r/tables/examples.md").read_text(encoding="utf-8")


def test_nearly_equal_skills_are_drawn_close_together():
    spots = [plots.Spot(series=name, x=x, y=0, low=-1, high=1) for name, x in (("a", -1.584), ("b", -1.578))]
    figure = plots.scatter(
        [plots.ScatterPanel(title="", x_label="skill", y_label="preference", spots=spots, levels={})]
    )
    low, high = figure.axes[0].get_xlim()
    assert (high - low) > 20 * 0.006
