"""A page as files: report.html, and its tables and figures for a paper."""

import base64
from dataclasses import replace
from pathlib import Path

import jinja2

from trainer.reporting import files, plots, typeset
from trainer.reporting.page import Page, Plot, Table

_DARKEST = 15.0  # nats of surprise at which a word's shade stops deepening


def file_names(page: Page) -> list[str]:
    tables = [f"tables/{table.name}.{ending}" for table in page.tables for ending in ("tex", "md")]
    return [
        "report.html",
        *tables,
        *(f"figures/{plot.name}.{ending}" for plot in page.plots for ending in ("pdf", "svg")),
    ]


def write_documents(page: Page, folder: Path) -> None:
    remarks = [*page.cautions, *page.signatures]
    for table in page.tables:
        files.write_text(folder / "tables" / f"{table.name}.tex", typeset.to_latex(table, remarks))
        files.write_text(folder / "tables" / f"{table.name}.md", typeset.to_markdown(table, remarks))
    images = {plot.name: plots.render(plot.figure, "svg") for plot in page.plots}
    for plot in page.plots:
        for ending, content in (("svg", images[plot.name]), ("pdf", plots.render(plot.figure, "pdf"))):
            with files.whole(folder / "figures" / f"{plot.name}.{ending}") as partial:
                partial.write_bytes(content)
    files.write_text(folder / "report.html", _html("report.html", page, images))


def fragment(page: Page) -> str:
    """For a notebook: the finding, the first plot and the main tables, in the notebook's own style."""
    plot = page.plots[:1]
    brief = replace(page, sections=[*plot, *(table for table in page.tables if not table.detail)])
    return _html("body.html", brief, {one.name: plots.render(one.figure, "svg") for one in plot})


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
    environment.filters["shade"] = lambda log_prob: f"{0.8 * min(1.0, abs(log_prob) / _DARKEST):.2f}"
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template(template).render(page=page, images=images)
