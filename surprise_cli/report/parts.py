"""What a report is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from surprise_cli.core.statistics import Estimate
from surprise_cli.evaluation.verdict import Verdict

type Cells = frozenset[tuple[int, str]]  # Each is a row's number and a column's name.


@dataclass(frozen=True)
class ReportTable:
    name: str
    caption: str
    frame: pd.DataFrame
    published: str = ""  # Its number in the paper, which only a reproduction cites.
    bold: Cells = frozenset()
    marked: Cells = frozenset()


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[], Any]
    published: str = ""
    is_narrow: bool = False  # Narrow figures stand side by side where there is room, and stay legible on a phone.


type Exhibit = ReportTable | Figure


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    exhibits: list[Exhibit]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    findings: list[str]
    sections: list[Section]
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def headline(self) -> ReportTable:
        """The first table, which the terminal shows too."""
        return next(
            exhibit for section in self.sections for exhibit in section.exhibits if isinstance(exhibit, ReportTable)
        )


def with_interval(value: pd.Series, low: pd.Series, high: pd.Series, signed: bool = False) -> list[str]:
    form = "+.3f" if signed else ".3f"
    return [Estimate(0, *each, 0).text(form) for each in zip(value, low, high, strict=True)]


def interval_of(frame: pd.DataFrame, name: str, signed: bool = False) -> list[str]:
    return with_interval(frame[name], frame[f"{name}_low"], frame[f"{name}_high"], signed)


def space_names(frame: pd.DataFrame) -> pd.Series:
    """Such as `U1 ratings, cosine`."""
    return (frame.code.str[:2] + " " + frame.model + ", " + frame.distance).str.strip()


def distinct_names(frame: pd.DataFrame) -> pd.Series:
    """The algorithm, where that tells the configs apart."""
    return frame.algorithm if frame.algorithm.nunique() == frame.config.nunique() else frame.config
