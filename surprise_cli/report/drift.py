"""Surprise over time."""

from functools import partial
from typing import Any

import pandas as pd

from surprise_cli.report.canvas import legend, panels, styles
from surprise_cli.report.parts import Figure, Folder, Report, Section, Table, distinct_names, interval_of, with_interval


def report(tables: Folder) -> Report:
    summary, periods = tables["summary"], tables["periods"]
    periods = periods.assign(name=distinct_names(periods))
    changes = {"algorithm": distinct_names(summary), "outcome": summary.outcome}
    changes |= {
        name.replace("_", " "): interval_of(summary, name, signed=True)
        for name in ("change", "against_random", "trend")
    }
    caption = (
        "The change in normalised surprise from the first period to the last, under "
        f"{summary.limits[0]} limits, with 95% intervals."
    )
    exhibits: list[Table | Figure] = [
        Table("changes", caption, pd.DataFrame(changes)),
        Figure(
            "timeline",
            "Means with 95% intervals. Dotted lines are random lists for the same users.",
            partial(timeline, periods),
        ),
        Table(
            "periods",
            "Each change is from the period before, for the users in both.",
            period_table(periods).assign(algorithm=periods.name),
        ),
    ]
    if "falls" in tables:
        exhibits.append(
            Table("falls", "The users whose surprise fell most.", tables["falls"].drop(columns="algorithm"))
        )
    text = (
        "Each list is scored against what its user knew, and the catalogue "
        "that existed, at that time, in one fixed space."
    )
    findings = [f"{name}: {verdict}" for name, verdict in zip(distinct_names(summary), summary.verdict, strict=True)]
    return Report(findings, [Section("Surprise over time", text, exhibits)])


def period_table(periods: pd.DataFrame) -> pd.DataFrame:
    return periods[["period", "users", "surprise"]].assign(
        normalised=with_interval(periods.normalised_surprise, periods.ci_low, periods.ci_high),
        change=interval_of(periods, "change", signed=True),
        random=periods.random,
    )


def timeline(periods: pd.DataFrame) -> Any:
    """One line for each `name`."""
    style, labels = styles(periods.name), list(periods.period.unique())
    figure, (scaled, raw) = panels(2, 2, 3.2, "period", legend=len(style) + 1, gap=0.9)
    for name, rows in periods.groupby("name", sort=False):
        x, colour = rows.period.map(labels.index), style[name]["color"]
        for ax, columns in (
            (scaled, ["normalised_surprise", "ci_low", "ci_high"]),
            (raw, ["surprise", "surprise_low", "surprise_high"]),
        ):
            ax.plot(x, rows[columns[0]], **style[name])
            ax.fill_between(x, rows[columns[1]], rows[columns[2]], color=colour, alpha=0.2, linewidth=0)
        scaled.plot(x, rows.random, ":", color=colour)
    shown = range(0, len(labels), -(-len(labels) * (len(max(labels, key=len)) + 2) // 44))
    for ax, label in ((scaled, f"normalised surprise ({periods.limits.iloc[0]} limits)"), (raw, "raw surprise")):
        ax.set_xticks(shown, [labels[n] for n in shown])
        ax.set(ylabel=label, ylim=(0, 1 if ax is scaled else None))
    legend(figure, style | {"random lists": {"color": "black", "linestyle": ":"}})
    return figure
