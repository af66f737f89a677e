"""What a measure is shown of an audit, and what it says of it."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from surprise_cli.core.statistics import Estimate
from surprise_cli.metrics.context import MetricContext

# The yardsticks.
POPULAR = "popular"
RANDOM = "random"
OWN_CHOICES = "own choices"

NO_ANSWER = "Cannot tell"


class Outcome(StrEnum):
    """The verdict's answers. Where several hold, the earlier leads: one list for all explains whatever else it is."""

    SAME_FOR_EVERYONE = "same for everyone"
    LOCKED_IN = "locked in"
    NARROW = "narrow"
    NOT_PERSONALISED = "not personalised"
    OPEN = "open"
    CANNOT_TELL = "cannot tell"


@dataclass(frozen=True)
class Evidence:
    """One system, as one measure sees it."""

    estimates: dict[str, Estimate]  # Of every measure of the system, by column.
    yardsticks: dict[str, Estimate]  # Of this measure, by yardstick.
    gaps: dict[str, Estimate]  # Likewise: the system less the yardstick, paired by user.
    by_user: pd.DataFrame
    counts: Counter[str]
    context: MetricContext  # That this measure was taken in.
    popularity_correlation: float  # Spearman's rho between an item's surprise and its popularity, for a typical user.


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    evidence: str
    outcome: Outcome | None = None  # What it adds to the verdict's one answer. The next three go with it.
    summary: str = ""  # Its size in plain words.
    advice: str = ""
    ranks_groups: str = ""  # The column that tells which group of users is worst off.
    rules_out: tuple[Outcome, ...] = ()  # What no other finding may then claim.

    def __str__(self) -> str:
        return f"{self.question} {self.answer}. {self.evidence}"
