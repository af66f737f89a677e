"""What a measure is shown of an audit, and what it says of it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import Estimate
from surprise_cli.data.lists import Lists
from surprise_cli.space.models import Model

# The yardsticks.
POPULAR = "popular"
RANDOM = "random"
OWN_CHOICES = "own choices"

NO_ANSWER = "Cannot tell"


@dataclass(frozen=True)
class Evidence:
    """One system, as one measure sees it."""

    estimates: dict[str, Estimate]  # Of every measure of the system, by column.
    yardsticks: dict[str, Estimate]  # Of this measure, by yardstick.
    gaps: dict[str, Estimate]  # Likewise: the system less the yardstick, paired by user.
    by_user: pd.DataFrame
    lists: Lists
    counts: Counter[str]
    model: Model  # That this measure was taken in.
    known_to: np.ndarray  # For each item, the share of users who know it.
    popularity_correlation: float  # Spearman's rho between an item's surprise and its popularity, for a typical user.


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    evidence: str
    outcome: str = ""  # What it adds to the verdict's one answer, if anything.

    def __str__(self) -> str:
        return f"{self.question} {self.answer}. {self.evidence}"
