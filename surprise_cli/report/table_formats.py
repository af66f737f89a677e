"""One table as text, Markdown and LaTeX. Whatever is in a cell stays text."""

import re
import textwrap
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from surprise_cli.core.display_text import printable
from surprise_cli.report.parts import ReportTable

WIDTH = 110
DAGGER = "†"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}
# pdfLaTeX stops at these in text, and they are how papers name parameters.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_LATEX |= {letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)}
_LATEX |= {"≤": r"$\leq$", "≥": r"$\geq$", "−": "$-$"}


class Entry(NamedTuple):
    text: str
    is_bold: bool = False
    is_marked: bool = False


def _text(column: str, value: object) -> str:
    if pd.isna(value):
        return "-"
    if not isinstance(value, float):
        return printable(value).replace("\n", " ") or "-"
    if column == "p" or column.startswith("p_") or column.endswith(("_p", "_p_holm")):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if column.startswith("users"):
        return f"{value:.0f}"
    if column == "cv":
        return f"{value:.4f}"
    return f"{value:.1f}" if abs(value) >= 1000 else f"{value:.3f}"


def cells(table: ReportTable) -> list[list[Entry]]:
    """The header, then the rows."""
    names = [str(name) for name in table.frame.columns]
    rows = [[Entry(_text("", name)) for name in names]]
    for n, values in enumerate(table.frame.itertuples(index=False)):
        pairs = zip(names, values, strict=True)
        rows.append(
            [Entry(_text(name, value), (n, name) in table.bold, (n, name) in table.marked) for name, value in pairs]
        )
    return rows


def numeric_columns(table: ReportTable) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in table.frame.dtypes]


def _styled(table: ReportTable, escape: Callable[[str], str], bold: str, dagger: str) -> list[list[str]]:
    def styled(cell: Entry) -> str:
        text = bold % escape(cell.text) if cell.is_bold else escape(cell.text)
        return text + dagger if cell.is_marked else text

    return [[styled(cell) for cell in row] for row in cells(table)]


def as_text(table: ReportTable) -> str:
    """Under its caption. A table too wide for a terminal goes on below, with its first column again."""
    columns = []
    for texts, is_numeric in zip(zip(*_styled(table, str, "%s", ""), strict=True), numeric_columns(table), strict=True):
        width = max(map(len, texts))
        columns.append([text.rjust(width) if is_numeric else text.ljust(width) for text in texts])
    labels = 2 if table.frame.iloc[:, 0].duplicated().any() else 1
    parts = [columns[:labels]]
    for column in columns[labels:]:
        if len(parts[-1]) > labels and sum(len(each[0]) + 2 for each in parts[-1]) + len(column[0]) > WIDTH + 20:
            parts.append(columns[:labels])
        parts[-1].append(column)
    blocks = ["\n".join("  ".join(row).rstrip() for row in zip(*part, strict=True)) for part in parts]
    return "\n\n".join([wrapped(table.caption), *blocks]) + "\n"


def wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
    )


def markdown_text(text: str) -> str:
    """`@` and `#` would notify people and link to issues in a pull request."""
    escaped = re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", printable(text).replace("\n", " "))
    return escaped.replace("@", "@\u200b")


def as_markdown(table: ReportTable) -> str:
    header, *rows = _styled(table, markdown_text, "**%s**", DAGGER)
    rule = ["--:" if is_numeric else ":--" for is_numeric in numeric_columns(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: ReportTable) -> str:
    """For the booktabs package."""
    styled = _styled(table, lambda text: text.translate(str.maketrans(_LATEX)), r"\textbf{%s}", r"\rlap{$^\dagger$}")
    header, *rows = (" & ".join(row) + r" \\" for row in styled)
    layout = "".join("r" if is_numeric else "l" for is_numeric in numeric_columns(table))
    lines = [
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
