"""Tables that the terminal, the pages and the Markdown summary share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.audit import OWN_CHOICES, Audit
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.scores import DEPTH, HOMOGENEITY, SURPRISE, THREE_MEASURES, Scores
from surprise_cli.evaluation.statistics import SIGNIFICANT
from surprise_cli.report.parts import Table, interval_of, with_interval


def in_order(measures: Iterable[str]) -> list[str]:
    """The measures of a bubble, then the metrics."""
    return sorted(measures, key=lambda name: name not in THREE_MEASURES and not name.endswith("_depth"))


def named_scores(audit: Audit) -> dict[str, Scores]:
    """The systems, then the yardsticks."""
    labels = {name: "users' own choices" if name == OWN_CHOICES else f"{name} (yardstick)" for name in audit.yardsticks}
    return audit.systems | {labels[name]: scores for name, scores in audit.yardsticks.items()}


def measure_columns(rows: Iterable[Scores], intervals: bool) -> dict[str, Any]:
    """A column for each measure. Wherever the number of users behind the figures changes, a column of users says so."""
    rows = list(rows)
    columns: dict[str, Any] = {}
    shown = np.full(len(rows), -1)
    for measure in in_order(rows[0].measures):
        estimates = [scores.estimate(measure) for scores in rows]
        users = np.array([found.users for found in estimates])
        if ((users != shown) & (users > 0)).any() or not columns:
            shown = np.array(
                [
                    found.users if measure in scores.measures else np.nan
                    for found, scores in zip(estimates, rows, strict=True)
                ]
            )
            if not columns:  # Users' own choices have no surprise, but their users belong in the first column.
                shown = np.where(np.isnan(shown), [len(scores.by_user) for scores in rows], shown)
            columns[f"users ({spoken(measure)})" if columns else "users"] = shown
        columns[spoken(measure)] = [found.text() if intervals else found.mean for found in estimates]
    for name in rows[0].totals:
        columns[spoken(name)] = [scores.totals.get(name, np.nan) for scores in rows]
    return columns


def systems_table(audit: Audit) -> Table:
    named = named_scores(audit)
    frame = pd.DataFrame({"system": list(named)} | measure_columns(named.values(), intervals=True))
    first = next(iter(audit.systems.values())).summary()
    caption = (
        f"Means with 95% intervals (model {audit.spec.model.label}, distance {audit.spec.distance.label}, "
        f"{first['limits']} limits)."
    )
    if not np.isnan(first.get("normalised_low", np.nan)):
        caption += (
            f" Under the true limits, the first system's surprise is proven to lie from {first['normalised_low']:.3f} "
            f"to {first['normalised_high']:.3f}; greedy ones give {first['normalised_greedy']:.3f}."
        )
    return Table("systems", caption, frame)


def differences_table(tests: pd.DataFrame) -> Table:
    frame = tests[["first", "second"]].assign(measure=tests.measure.map(spoken), users=tests.users)
    frame["difference"] = with_interval(tests.difference, tests.ci_low, tests.ci_high, signed=True)
    caption = "Paired differences, first less second. p_holm is corrected for the number of pairs."
    return Table("differences", caption, frame.assign(p_holm=tests.p_holm))


def segments_table(segments: pd.DataFrame, system: str) -> Table:
    caption = (
        f"{system}, by segment. * differs significantly from the other users, with the number of tests allowed for; "
        "(h) history size explains most of that."
    )
    marks = np.select([segments.explained_by_history, segments.p_holm < SIGNIFICANT], [" * (h)", " *"], "")
    texts = [
        text + mark
        for text, mark in zip(with_interval(segments["mean"], segments.ci_low, segments.ci_high), marks, strict=True)
    ]
    return Table("segments", caption, _by_segment(segments.assign(text=texts)))


def drift_segments_table(segments: pd.DataFrame) -> Table:
    caption = (
        "Each segment's change, over the periods that the verdict compares. * is significant, with their number "
        "allowed for."
    )
    marks = np.where(segments.p_holm < SIGNIFICANT, " *", "")
    texts = [text + mark for text, mark in zip(interval_of(segments, "change", signed=True), marks, strict=True)]
    return Table("segments", caption, _by_segment(segments.assign(text=texts)))


def _by_segment(segments: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (attribute, segment), own in segments.groupby(["attribute", "segment"], sort=False):
        texts = dict(zip(own.measure, own.text, strict=True))
        labels = {"attribute": attribute, "segment": segment, "users": own.users.max()}
        rows.append(labels | {spoken(measure): texts[measure] for measure in in_order(texts)})
    return pd.DataFrame(rows)


def periods_frame(periods: pd.DataFrame, metrics: Iterable[str] = ()) -> pd.DataFrame:
    frame = periods[["period", "users"]].copy()
    frame[spoken(SURPRISE)] = with_interval(periods[SURPRISE], periods.ci_low, periods.ci_high)
    frame["of random lists"] = periods.random
    for measure in (DEPTH, HOMOGENEITY):
        if measure in periods:
            frame[spoken(measure)] = interval_of(periods, measure)
    frame["distinct items"] = periods.distinct_items
    for name in metrics:
        if (periods.get(f"{name}_users", periods.users) != periods.users).any():
            frame[f"users ({spoken(name)})"] = periods[f"{name}_users"]
        frame[spoken(name)] = periods[name]
    return frame


def periods_table(drift: Drift) -> Table:
    caption = (
        f"Means with 95% intervals (model {drift.spec.model.label}, distance {drift.spec.distance.label}, "
        f"{drift.limits} limits)."
    )
    return Table("periods", caption, periods_frame(drift.periods))


def spoken_counts(counts: Mapping[str, int], prefix: str = "") -> dict[str, int]:
    return {prefix + spoken(what): count for what, count in counts.items()}
