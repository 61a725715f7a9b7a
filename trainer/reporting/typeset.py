"""Tables as LaTeX (booktabs) and Markdown. Whatever is in a cell stays text."""

import re
from collections.abc import Sequence

from trainer.errors import printable
from trainer.reporting.page import Table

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
