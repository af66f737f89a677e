"""Tables that the terminal, the pages and the Markdown summary share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import SIGNIFICANT
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.metrics.findings import OWN_CHOICES
from surprise_cli.report.parts import ReportTable, interval_of, with_interval

INTERESTS_SHOWN = 8


def named_systems(audit: Audit) -> dict[str, Measurements]:
    """The systems, then the yardsticks."""
    labels = {name: "users' own choices" if name == OWN_CHOICES else f"{name} (yardstick)" for name in audit.yardsticks}
    return audit.systems | {labels[name]: measured for name, measured in audit.yardsticks.items()}


def measure_columns(rows: Iterable[Measurements], intervals: bool) -> dict[str, Any]:
    """A column for each measure. Wherever the number of users behind the figures changes, a column of users says so."""
    rows = list(rows)
    columns: dict[str, Any] = {}
    for measure in rows[0].measures:
        estimates = [measured.estimate(measure) for measured in rows]
        users = np.array([found.users or np.nan for found in estimates])
        if not columns:  # Users' own choices have no surprise, but their users belong in the first column.
            shown = columns["users"] = np.array([measured.summary()["users"] for measured in rows], float)
        elif ((users != shown) & (users > 0)).any():
            shown = columns[f"users ({spoken(measure)})"] = users
        columns[spoken(measure)] = [found.text() if intervals else found.mean for found in estimates]
    for name in rows[0].totals:
        columns[spoken(name)] = [measured.totals.get(name, np.nan) for measured in rows]
    return columns


def systems_table(audit: Audit) -> ReportTable:
    named = named_systems(audit)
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
    return ReportTable("systems", caption, frame)


def differences_table(tests: pd.DataFrame) -> ReportTable:
    frame = tests[["first", "second"]].assign(measure=tests.measure.map(spoken), users=tests.users)
    frame["difference"] = with_interval(tests.difference, tests.ci_low, tests.ci_high, signed=True)
    caption = "Differences, first less second. p_holm is corrected for the number of pairs."
    return ReportTable("differences", caption, frame.assign(p_holm=tests.p_holm))


def main_interests(interests: pd.DataFrame) -> pd.DataFrame:
    """For each system and aspect, those that fill most of its lists."""
    return interests.groupby(["system", "aspect"], sort=False).head(INTERESTS_SHOWN)


def interests_tables(interests: pd.DataFrame) -> Iterator[ReportTable]:
    for (system, aspect), rows in main_interests(interests).groupby(["system", "aspect"], sort=False):
        shares = {f"share of {side}": rows[side].map("{:.1%}".format) for side in ("lists", "histories")}
        yield ReportTable("interests", f"{system}, in {aspect}.", pd.DataFrame(shares | {"interest": rows.label}))


def segments_table(segments: pd.DataFrame, system: str) -> ReportTable:
    caption = (
        f"{system}, by segment. * differs significantly from the other users, with the number of tests allowed for; "
        "(h) history size explains most of that."
    )
    marks = np.select([segments.explained_by_history, segments.p_holm < SIGNIFICANT], [" * (h)", " *"], "")
    texts = [
        text + mark
        for text, mark in zip(with_interval(segments["mean"], segments.ci_low, segments.ci_high), marks, strict=True)
    ]
    return ReportTable("segments", caption, _by_segment(segments.assign(text=texts)))


def drift_segments_table(segments: pd.DataFrame) -> ReportTable:
    caption = (
        "Each segment's change, over the periods that the verdict compares. * is significant, with their number "
        "allowed for."
    )
    marks = np.where(segments.p_holm < SIGNIFICANT, " *", "")
    texts = [text + mark for text, mark in zip(interval_of(segments, "change", signed=True), marks, strict=True)]
    return ReportTable("segments", caption, _by_segment(segments.assign(text=texts)))


def _by_segment(segments: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (attribute, segment), own in segments.groupby(["attribute", "segment"], sort=False):
        texts = dict(zip(own.measure, own.text, strict=True))
        labels = {"attribute": attribute, "segment": segment, "users": own.users.max()}
        rows.append(labels | {spoken(measure): texts[measure] for measure in texts})
    return pd.DataFrame(rows)


def periods_frame(drift: Drift) -> pd.DataFrame:
    periods = drift.periods
    frame = periods[["period", "users"]].copy()
    for name, metric in drift.last.metrics.items():
        if (periods.get(f"{name}_users", periods.users) != periods.users).any():
            frame[f"users ({spoken(name)})"] = periods[f"{name}_users"]
        low, high = (periods.get(column, np.nan * periods.users) for column in metric.interval_columns)
        frame[spoken(name)] = with_interval(periods[name], low, high)
    frame.insert(3, "of random lists", periods.random)
    return frame.assign(**{"distinct items": periods.distinct_items})


def periods_table(drift: Drift) -> ReportTable:
    caption = (
        f"Means with 95% intervals (model {drift.spec.model.label}, distance {drift.spec.distance.label}, "
        f"{drift.limits} limits)."
    )
    return ReportTable("periods", caption, periods_frame(drift))


def spoken_counts(counts: Mapping[str, int], prefix: str = "") -> dict[str, int]:
    return {prefix + spoken(what): count for what, count in counts.items()}
