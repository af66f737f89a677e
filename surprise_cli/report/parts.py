"""What a report is made of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

_TEXT_COLUMNS = "config code model distance algorithm level group user_id period first_period last_period"


class Folder(Mapping[str, pd.DataFrame]):
    """The tables of a results folder, read when asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, name: str) -> pd.DataFrame:
        if not (file := self.path / f"{name}.csv").is_file():
            raise KeyError(name)
        return pd.read_csv(file, dtype=dict.fromkeys(_TEXT_COLUMNS.split(), str), keep_default_na=False, na_values=[""])

    def __iter__(self) -> Iterator[str]:
        return (file.stem for file in self.path.glob("*.csv"))

    def __len__(self) -> int:
        return len(list(iter(self)))


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    exhibits: list[Table | Figure]


@dataclass(frozen=True)
class Report:
    """The first table of the first section is the headline, which the terminal shows too."""

    findings: list[str]
    sections: list[Section] = field(default_factory=list)

    @property
    def headline(self) -> Table:
        return next(exhibit for exhibit in self.sections[0].exhibits if isinstance(exhibit, Table))


def with_interval(value: pd.Series, low: pd.Series, high: pd.Series, signed: bool = False) -> list[str]:
    form = "+.3f" if signed else ".3f"
    return [
        "" if pd.isna(v) else f"{v:{form}}" + ("" if pd.isna(a) else f" [{a:{form}}, {b:{form}}]")
        for v, a, b in zip(value, low, high, strict=True)
    ]


def interval_of(frame: pd.DataFrame, name: str, signed: bool = False) -> list[str]:
    return with_interval(frame[name], frame[f"{name}_low"], frame[f"{name}_high"], signed)


def space_names(frame: pd.DataFrame) -> pd.Series:
    """Such as `U1 ratings, cosine`."""
    return (frame.code.fillna("").str[:2] + " " + frame.model + ", " + frame.distance).str.strip()


def distinct_names(frame: pd.DataFrame) -> pd.Series:
    """The algorithm, where that tells the configs apart."""
    return frame.algorithm if frame.algorithm.nunique() == frame.config.nunique() else frame.config
