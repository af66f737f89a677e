"""One table as text, Markdown and LaTeX. Whatever is in a cell stays text."""

import re

import pandas as pd

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}


def _cell(column: str, value: object) -> str:
    if pd.isna(value):
        return "-"
    if not isinstance(value, float):
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)) or "-"
    if column == "p" or column.startswith("p_"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return f"{value:.{4 if column == 'cv' else 1 if abs(value) >= 1000 else 3}f}"


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """The header, then the rows."""
    names = [_cell("", name) for name in frame.columns]
    return [names, *([_cell(*pair) for pair in zip(names, row, strict=True)] for row in frame.itertuples(index=False))]


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]


def as_text(frame: pd.DataFrame) -> str:
    rows = cells(frame)
    layout = [
        (max(map(len, column)), right)
        for column, right in zip(zip(*rows, strict=True), numeric_columns(frame), strict=True)
    ]
    aligned = (
        (c.rjust(width) if right else c.ljust(width) for c, (width, right) in zip(row, layout, strict=True))
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def as_markdown(frame: pd.DataFrame) -> str:
    header, *rows = ([re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in row] for row in cells(frame))
    rule = ["--:" if right else ":--" for right in numeric_columns(frame)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(frame: pd.DataFrame) -> str:
    """For the booktabs package."""
    header, *rows = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in cells(frame))
    layout = "".join("r" if right else "l" for right in numeric_columns(frame))
    return "\n".join(
        [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )
