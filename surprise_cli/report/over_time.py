"""The report of a replay or a feedback loop."""

from functools import partial

import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.scores import THREE_MEASURES
from surprise_cli.evaluation.study.results import OverTimeResult
from surprise_cli.report import audit_figures as draw
from surprise_cli.report.parts import Exhibit, Figure, Report, Section, Table
from surprise_cli.report.tables import periods_frame


def report(result: OverTimeResult) -> Report:
    periods = {name: drift.periods for name, drift in result.drifts.items()}
    first = next(iter(result.drifts.values()))
    scores = next(iter(first.timeline.values())).system
    metrics = [name for name in (*scores.measures, *scores.totals) if name not in THREE_MEASURES]
    by_period = pd.concat({name: periods_frame(table, metrics) for name, table in periods.items()}, names=["algorithm"])
    exhibits: list[Exhibit] = [
        _changes(result, metrics),
        Figure(
            "timeline",
            "Means with 95% intervals, beside the yardsticks of the first config.",
            partial(draw.timelines, periods),
        ),
    ]
    for name in metrics:
        exhibits.append(
            Figure(f"timeline-{name}", f"Mean {spoken(name)}.", partial(draw.timeline, periods, name), is_narrow=True)
        )
    exhibits.append(Table("periods", "Means with 95% intervals.", by_period.reset_index(level=0)))
    if len(result.falls):
        exhibits.append(Table("falls", "The users whose surprise fell most.", result.falls.drop(columns="algorithm")))
    text = (
        "Each list is scored against what its user knew, and the catalogue that existed, at that time, in one fixed "
        "space."
    )
    findings = [f"{name}: {drift.verdict}" for name, drift in result.drifts.items()]
    return Report(findings, [Section("Over time", text, exhibits)])


def _changes(result: OverTimeResult, metrics: list[str]) -> Table:
    rows = []
    for name, drift in result.drifts.items():
        row: dict[str, object] = {
            "algorithm": name,
            "outcome": drift.verdict.outcome,
            "users": drift.periods.users.iloc[-1],
        }
        for measure, shift in drift.verdict.shifts.items():
            row[spoken(measure)] = f"{drift.periods[measure].iloc[-1]:.3f} ({shift.change.mean:+.3f})"
        rows.append(row | {spoken(metric): drift.periods[metric].mean() for metric in metrics})
    caption = f"Each measure in the last period, with the change that the verdict gives, under {drift.limits} limits."
    if metrics:
        caption += " Metrics are means over the periods."
    return Table("changes", caption, pd.DataFrame(rows))
