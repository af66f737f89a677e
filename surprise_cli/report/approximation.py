"""The report on greedy limits against the true ones."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from surprise_cli.evaluation.study.results import ApproximationResult
from surprise_cli.report.canvas import MOST_PANELS, legend, panels, styles, wrapped
from surprise_cli.report.parts import Exhibit, Figure, Report, ReportTable, Section, space_names

_DEFINITION = "d_max is greedy's shortfall from the maximum and d_min its excess over the minimum, in percent."


def report(result: ApproximationResult) -> Report:
    rows = result.summary.assign(space=space_names(result.summary)).astype({"d_min": float, "d_max": float})
    exhibits = list(_errors(rows))
    if len(result.effects):
        caption = "The share of the variance that each set of factors explains."
        exhibits.append(ReportTable("effects", caption, result.effects, "Table 7"))
    return Report(list(_findings(rows)), [Section("Greedy limits against the true ones", _DEFINITION, exhibits)])


def _findings(rows: pd.DataFrame) -> Iterator[str]:
    cases = rows.users.sum()
    proven = rows.exact @ rows.users / cases
    yield (
        f"In {cases:,} cases, greedy limits were set beside {rows.limits[0]} ones; {proven:.1%} of those are proven "
        "exact."
    )
    for column, limit, fault in (("d_min", "minimum", "too high"), ("d_max", "maximum", "too low")):
        if not (rows[column] > 0).any():
            yield f"The greedy {limit} equals the {rows.limits[0]} one in every case."
            continue
        worst = rows.loc[rows[column].idxmax()]
        yield (
            f"At worst the greedy {limit} is {fault} by {worst[column]:.2f}% on average ({worst.space}; "
            f"{worst.length} from a pool of up to {worst.pool:,})."
        )


def _errors(rows: pd.DataFrame) -> Iterator[Exhibit]:
    limits = rows.limits[0]
    if rows.pool.nunique() > 1:
        longest = rows[rows.length == rows.length.max()]
        caption = f"d_min by the size of the pool, under {limits} limits."
        yield ReportTable("pools", caption, _across(longest, "pool", "d_min"))
        yield Figure("pools", "Greedy's error as the pool grows to the whole catalogue.", partial(_growth, longest))
    elif rows.length.nunique() > 1:
        for error in ("d_min", "d_max"):
            caption = f"Mean {error} by the length of the list."
            yield ReportTable(error.replace("_", "-"), caption, _across(rows, "length", error), "Table 6")
    else:
        columns = ["space", "users", "surprise_max", "greedy_max", "d_max", "surprise_min", "greedy_min", "d_min"]
        yield ReportTable("limits", f"The {limits} limits and the greedy ones.", rows[columns], "Table 3")


def _across(rows: pd.DataFrame, factor: str, value: str) -> pd.DataFrame:
    table = rows.pivot(index="space", columns=factor, values=value).loc[rows.space.unique()]
    table.loc["average"] = table.mean()
    return table.rename(columns=str).reset_index(names="space")


def _growth(rows: pd.DataFrame) -> Any:
    groups = list(rows.groupby("model", sort=False))[:MOST_PANELS]
    looks = styles(rows.distance)
    label = "greedy minimum's error, as a share of the range"
    figure, axes = panels(len(groups), 2, 2.3, "items in the pool", label, legend=len(looks))
    for ax, (model, own) in zip(axes, groups, strict=True):
        for distance, line in own.groupby("distance", sort=False):
            ax.plot(line.pool, line.min_error_of_range, **looks[distance])
        ax.set(xscale="log", title=wrapped(model), ylim=(0, 1.05 * rows.min_error_of_range.max() or 1))
        ax.minorticks_off()
        ax.set_xticks(own.pool.unique(), [f"{pool:,}" for pool in own.pool.unique()])
    legend(figure, looks)
    return figure
