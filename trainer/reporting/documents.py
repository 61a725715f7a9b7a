"""Writes a page as files: report.html, its tables as LaTeX and Markdown, and its figures. Text stays text in each."""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from trainer.errors import printable
from trainer.reporting import files, plots, references
from trainer.reporting.page import Folds, Page, Plot, Table

_DARKEST = 15.0  # nats of surprise at which a word's shade stops deepening
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's closing \\, these would be read as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\dag{}",
        "−": "$-$",
        "→": r"$\rightarrow$",
        "²": "$^2$",
        "Σ": r"$\Sigma$",
    }
)
# A wide table would lose its last columns off the page. Shrinking takes graphicx, which is used only if it is loaded.
_SHRINK_TO_FIT = r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
_MARKDOWN = re.compile(r"[\\`*<>|$~&#]|(?<!\w)_+|_+(?!\w)|(?<=\])[(\[:]")


def file_names(page: Page) -> list[str]:
    tables = [f"tables/{table.name}.{ending}" for table in page.tables for ending in ("tex", "md")]
    return [
        "report.html",
        *(["methods.md", "references.bib"] if page.methods else []),
        *tables,
        *(f"figures/{plot.name}.{ending}" for plot in page.plots for ending in ("pdf", "svg")),
    ]


def write_documents(page: Page, folder: Path) -> None:
    remarks = [*page.cautions, *page.signatures]
    for table in page.tables:
        files.write_text(folder / "tables" / f"{table.name}.tex", to_latex(table, remarks))
        files.write_text(folder / "tables" / f"{table.name}.md", to_markdown(table, remarks))
    images = {plot.name: plots.render(plot.figure, "svg") for plot in page.plots}
    for plot in page.plots:
        for ending, content in (("svg", images[plot.name]), ("pdf", plots.render(plot.figure, "pdf"))):
            with files.whole(folder / "figures" / f"{plot.name}.{ending}") as partial:
                partial.write_bytes(content)
    if page.methods:
        paragraphs = [page.methods, *references.reference_list(page.methods)]
        files.write_text(folder / "methods.md", "\n\n".join(map(_markdown, paragraphs)) + "\n")
        files.write_text(folder / "references.bib", references.bibtex(page.methods))
    files.write_text(folder / "report.html", _html("report.html", page, images))


def fragment(page: Page) -> str:
    """Returns HTML for a notebook: the finding, the first plot and the main tables, in the notebook's own style."""
    plot = page.plots[:1]
    brief = replace(
        page,
        sections=[
            *(replace(section, links=()) for section in plot),
            *(table for table in page.tables if not table.detail),
        ],
    )
    return _html("body.html", brief, {section.name: plots.render(section.figure, "svg") for section in plot})


def _html(template: str, page: Page, images: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.reporting", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda section: isinstance(section, Table)
    environment.tests["plot"] = lambda section: isinstance(section, Plot)
    environment.tests["folds"] = lambda section: isinstance(section, Folds)
    environment.filters["shade"] = lambda log_prob: f"{0.8 * min(1.0, abs(log_prob) / _DARKEST):.2f}"
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["reference_list"] = references.reference_list
    environment.filters["bibtex"] = references.bibtex
    return environment.get_template(template).render(page=page, images=images)


def to_latex(table: Table, remarks: Sequence[str]) -> str:
    def row(cells: Sequence[str], numeric: Sequence[bool]) -> str:
        pairs = zip(cells, numeric, strict=True)
        return " & ".join(_latex(re.sub("(?<!e)-", "−", c) if number else c) for c, number in pairs) + r" \\"

    numeric = table.numeric
    title = re.sub(r"^Table \d\. ", "", table.title)  # LaTeX numbers its tables itself
    caption = " ".join(filter(None, [f"{title}.", table.note]))
    lines = [
        *(f"% {_one_line(remark)}" for remark in remarks),
        r"\begin{table}",
        r"\centering",
        r"\sbox0{%",
        rf"\begin{{tabular}}{{{''.join('r' if number else 'l' for number in numeric)}}}",
        r"\toprule",
        row(table.columns, [False] * len(numeric)),
        r"\midrule",
        *(row(cells, numeric) for cells in table.cells),
        r"\bottomrule",
        r"\end{tabular}%",
        "}",
        _SHRINK_TO_FIT,
        rf"\caption{{{_latex(caption)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def to_markdown(table: Table, remarks: Sequence[str]) -> str:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = f"|{'|'.join('--:' if number else '---' for number in table.numeric)}|"
    grid = "\n".join([row(table.columns), rule, *map(row, table.cells)])
    after = [_markdown(text) for text in (table.note, *remarks) if text]
    return "\n\n".join([f"**{_markdown(table.title)}**", grid, *after]) + "\n"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda match: "".join(f"\\{character}" for character in match[0]), _one_line(text))
