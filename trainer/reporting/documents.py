"""A page as files: report.html, and its tables and figures for a paper."""

import base64
from pathlib import Path

import jinja2

from trainer.reporting import files, plots, typeset
from trainer.reporting.page import Page, Plot, Table

_DARKEST = 15.0  # nats of surprise at which a word's shade stops deepening


def write_documents(page: Page, folder: Path) -> None:
    remarks = [*page.cautions, *page.signatures]
    for table in page.tables:
        files.write_text(folder / "tables" / f"{table.name}.tex", typeset.to_latex(table, remarks))
        files.write_text(folder / "tables" / f"{table.name}.md", typeset.to_markdown(table, remarks))
    images = {}
    for plot in page.plots:
        drawn = {file_format: plots.render(plot.figure, file_format) for file_format in ("pdf", "svg")}
        for file_format, content in drawn.items():
            with files.whole(folder / "figures" / f"{plot.name}.{file_format}") as partial:
                partial.write_bytes(content)
        images[plot.name] = base64.b64encode(drawn["svg"]).decode()
    files.write_text(folder / "report.html", _html(page, images))


def _html(page: Page, images: dict[str, str]) -> str:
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
    return environment.get_template("report.html").render(page=page, images=images)
