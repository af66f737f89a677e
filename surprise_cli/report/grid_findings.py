"""What a grid's results say, in sentences that claim only what was tested."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import SIGNIFICANT
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.drift.verdict import SLIGHT
from surprise_cli.evaluation.study.results import GridResult, Panel
from surprise_cli.metrics.accuracy import Accuracy, main_accuracy
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import FOLLOWS_POPULARITY


def findings(result: GridResult) -> Iterator[str]:
    if result.unlike_candidates:
        yield result.unlike_candidates
    longest = max(panel.top_n for panel in result.panels)
    panels = [panel for panel in result.panels if panel.top_n == longest]
    prefix = f"At top {longest}: " if len(panels) < len(result.panels) else ""
    audit = panels[0].audit
    if len(panels) == 1 and len(audit.systems) > 1:
        yield from (prefix + sentence for metric in _contested(audit) for sentence in _lead(audit, metric))
    elif len(panels) > 1:
        yield from (prefix + sentence for sentence in _leaders_across_spaces(panels))
    yield from _inaccurate(panels)
    yield _range_of_surprise(result.summary)
    if result.summary.users.nunique() > 1:
        yield "The configs cover different users, so compare them by the paired tests, not by their means."
    yield from _agreement(result)
    yield from _following_popularity(panels)
    yield _limits(result.summary)


def ranked(audit: Audit, measure: str, highest_first: bool) -> pd.Series:
    """Each system's mean; those with none are left out."""
    means = {name: each.estimate(measure).mean for name, each in audit.systems.items()}
    return pd.Series(means).dropna().sort_values(ascending=not highest_first, kind="stable")


def p_between(audit: Audit, measure: str, one: str, other: str) -> float:
    tests = audit.between_systems
    rows = tests[(tests.measure == measure) & tests["first"].isin([one, other]) & tests["second"].isin([one, other])]
    return float(rows.p_holm.iloc[0]) if len(rows) else np.nan


def _lead(audit: Audit, metric: Metric) -> Iterator[str]:
    measure, what = metric.column, metric.superlative
    means = ranked(audit, measure, highest_first=True)
    if len(means) < 2:
        return
    first, second = means.index[:2]
    p = p_between(audit, measure, first, second)
    figures = f"{spoken(measure)} {means[first]:.3f}, against {means[second]:.3f} for {second}"
    if means[first] < metric.negligible:
        yield f"No algorithm has any {spoken(measure)} to speak of: each is under {metric.negligible:g}."
    elif p < SIGNIFICANT:
        is_slight = metric.worsening and means[first] - means[second] < SLIGHT
        size = f", but slight: under {SLIGHT}" if is_slight else ""
        yield f"{first} {what} ({figures}). The difference is significant ({_p(p)}, corrected){size}."
    elif np.isnan(p):
        yield f"{first} has the highest {figures}, but there are too few users to test that."
    else:
        yield f"{first} {what} ({figures}), but the difference is not significant ({_p(p)}, corrected)."


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _contested(audit: Audit) -> list[Metric]:
    """Accuracy, and each other measure that has a word for its leader."""
    others = [metric for metric in audit.metrics if metric.superlative and not isinstance(metric, Accuracy)]
    return [*filter(None, [main_accuracy(audit.metrics)]), *others]


def _leaders_across_spaces(panels: list[Panel]) -> Iterator[str]:
    audits = [panel.audit for panel in panels if len(panel.audit.systems) > 1]
    if not audits:
        return
    for metric in _contested(audits[0]):
        measure, what = metric.column, metric.superlative
        leads: Counter[str] = Counter()
        clear: Counter[str] = Counter()
        for audit in audits:
            means = ranked(audit, measure, highest_first=True)
            if len(means) > 1 and means.iloc[0] >= metric.negligible:
                leads[means.index[0]] += 1
                clear[means.index[0]] += p_between(audit, measure, *means.index[:2]) < SIGNIFICANT
        for name, count in leads.most_common(2):
            yield (
                f"By {spoken(measure)}, {name} {what} in {count} of the {len(audits)} spaces, and significantly so in "
                f"{clear[name]}."
            )


def _inaccurate(panels: list[Panel]) -> Iterator[str]:
    """Once for each algorithm, though it may read several spaces."""
    found: dict[str, list[str]] = {}
    for panel in panels:
        accuracy = main_accuracy(panel.audit.metrics)
        for name in panel.audit.systems:
            phrase = accuracy and accuracy.no_better_than_random(panel.audit.evidence(name, accuracy))
            if phrase and name != "random":
                found.setdefault(name, []).append(phrase)
    for name, phrases in found.items():
        where = f"In {len(phrases)} of the {len(panels)} spaces, the" if len(panels) > 1 else "The"
        yield f"{where} lists of {name} are {phrases[0]}, so their surprise is worth little."


def _range_of_surprise(summary: pd.DataFrame) -> str:
    def described(row: pd.Series) -> str:
        return f"{row['mean']:.3f} ({row.algorithm} in {row.model}, {row.distance})"

    if summary["mean"].isna().all():
        return "No list has a normalised surprise: every user's limits coincide."
    lowest, highest = summary.loc[summary["mean"].idxmin()], summary.loc[summary["mean"].idxmax()]
    span = f"is {described(lowest)}" if len(summary) == 1 else f"runs from {described(lowest)} to {described(highest)}"
    return (
        f"Mean normalised surprise {span}, where 0 is the least that the catalogue could offer a user and 1 the most."
    )


def _agreement(result: GridResult) -> Iterator[str]:
    by_space = result.summary.groupby(["algorithm", "top_n"])["mean"]
    moved = (by_space.max() - by_space.min()).dropna()
    if len(result.distances) > 1 and len(moved):
        yield (
            f"The choice of space alone moves the surprise of {moved.idxmax()[0]} by {moved.max():.3f}, so compare "
            "numbers within one space."
        )
    taus = result.agreement.groupby("measure").tau.mean().dropna()
    if len(taus):
        figures = " and ".join(f"{tau:.2f} for {spoken(measure)}" for measure, tau in taus.items())
        yield (
            f"On the order of the algorithms, two spaces agree with a mean Kendall's tau of {figures}; 1 is the same "
            "order, and 0 chance."
        )
    elif len(result.distances) > 1:
        yield "How far the spaces agree was not measured: that takes three algorithms."


def _following_popularity(panels: list[Panel]) -> Iterator[str]:
    for sign, trait in ((-1, "obscurity"), (1, "popularity")):
        flagged = [panel.audit for panel in panels if sign * panel.audit.popularity_correlation >= FOLLOWS_POPULARITY]
        if flagged:
            named = ", ".join(f"{audit.spec.label} ({audit.popularity_correlation:+.2f})" for audit in flagged)
            yield (
                f"An item's surprise is mostly its {trait}, by their rank correlation with popularity, in {named}. "
                "There, normalised surprise alone does not show a bubble."
            )


def _limits(summary: pd.DataFrame) -> str:
    if "normalised_low" not in summary:
        return (
            "Limits are greedy, as in Lima (2019). The greedy minimum can be far too high; `limits: tight` corrects it."
        )
    width = (summary.normalised_high - summary.normalised_low).fillna(0).max()
    moved = (summary["mean"] - summary.normalised_greedy).abs().fillna(0).max()
    return (
        f"Limits are {summary.limits[0]}: each mean is proven to be within {math.ceil(1000 * width) / 1000:.3f} of its "
        f"value under the true limits. Greedy limits would move a mean by up to {moved:.3f}."
    )
