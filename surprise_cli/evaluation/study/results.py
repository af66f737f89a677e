"""What each study finds. Every DataFrame is a file of the results folder, and the reports are drawn from these."""

from dataclasses import dataclass, field, fields

import pandas as pd

from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.drift.result import Drift

# By the name of their file in the results folder, without its suffix.
type Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    summary: pd.DataFrame
    users: Tables = field(default_factory=dict)  # By config.
    counts: pd.DataFrame = field(default_factory=pd.DataFrame)  # What was left out or flagged, by config.

    def tables(self) -> Tables:
        """Those that have rows."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        tables = {name: table for name, table in own.items() if isinstance(table, pd.DataFrame) and len(table)}
        return tables | {f"users/{config}": table for config, table in self.users.items()}


@dataclass(frozen=True)
class Panel:
    """The algorithms that compare: those in one space, with lists of one length."""

    audit: Audit  # Its systems are named by algorithm.
    top_n: int
    configs: dict[str, str]  # By algorithm.


@dataclass(frozen=True, kw_only=True)
class GridResult(StudyResult):
    panels: list[Panel]
    has_verdicts: bool  # Whether all that a verdict rests on was measured.
    unlike_candidates: str  # A warning, if algorithms with a sample of candidates are set beside files of lists.
    yardsticks: pd.DataFrame
    comparisons: pd.DataFrame
    tests: pd.DataFrame  # The same, with a row for each pair and measure.
    runs: pd.DataFrame  # Each seed's and fold's own summary.
    tuning: pd.DataFrame
    agreement: pd.DataFrame
    boxes: pd.DataFrame
    distances: pd.DataFrame
    histograms: pd.DataFrame
    flows: pd.DataFrame
    anova: pd.DataFrame
    contrasts: pd.DataFrame
    interactions: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class ApproximationResult(StudyResult):
    cases: pd.DataFrame
    effects: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class CuriosityResult(StudyResult):
    top_n: int
    measures: pd.DataFrame
    tradeoff: pd.DataFrame
    curves: pd.DataFrame
    example_curves: pd.DataFrame
    stimuli: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class OverTimeResult(StudyResult):
    drifts: dict[str, Drift]  # By the name that tells the configs apart.
    periods: pd.DataFrame
    falls: pd.DataFrame
