"""The report of a replay or a feedback loop."""

from functools import partial

import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.study.results import OverTimeResult
from surprise_cli.report import audit_figures as draw
from surprise_cli.report.parts import Exhibit, Figure, Report, ReportTable, Section
from surprise_cli.report.tables import periods_frame


def report(result: OverTimeResult) -> Report:
    by_period = pd.concat({name: periods_frame(drift) for name, drift in result.drifts.items()}, names=["algorithm"])
    caption = "Means with 95% intervals, beside the yardsticks of the first config."
    exhibits: list[Exhibit] = [_changes(result), Figure("timeline", caption, partial(draw.timelines, result.drifts))]
    exhibits.append(ReportTable("periods", "Means with 95% intervals.", by_period.reset_index(level=0)))
    if len(result.falls):
        exhibits.append(
            ReportTable("falls", "The users whose surprise fell most.", result.falls.drop(columns="algorithm"))
        )
    text = (
        "Each list is scored against what its user knew, and the catalogue that existed, at that time, in one fixed "
        "space."
    )
    findings = [f"{name}: {drift.verdict}" for name, drift in result.drifts.items()]
    return Report(findings, [Section("Over time", text, exhibits)])


def _changes(result: OverTimeResult) -> ReportTable:
    rows = []
    for name, drift in result.drifts.items():
        row = {"algorithm": name, "outcome": drift.verdict.outcome, "users": drift.periods.users.iloc[-1]}
        for measure, metric in drift.last.metrics.items():
            values = drift.periods[measure]
            if metric.worsening:
                row[spoken(measure)] = f"{values.iloc[-1]:.3f} ({drift.verdict.shifts[measure].change.mean:+.3f})"
            else:
                row[spoken(measure)] = values.mean()
        rows.append(row)
    caption = (
        f"The last period, with the change that the verdict gives, under {drift.limits} limits. A figure with no "
        "change beside it is a mean over the periods."
    )
    return ReportTable("changes", caption, pd.DataFrame(rows))
