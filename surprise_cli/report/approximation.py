"""The report on greedy limits against the true ones."""

from functools import partial
from typing import Any

import pandas as pd

from surprise_cli.report.canvas import MOST_PANELS, legend, panels, styles, wrapped
from surprise_cli.report.parts import Figure, Folder, Report, Section, Table, space_names

_DEFINITION = "d_max is greedy's shortfall from the maximum and d_min its excess over the minimum, in percent."


def report(tables: Folder) -> Report:
    rows = tables["summary"]
    rows = rows.assign(space=space_names(rows)).astype({"d_min": float, "d_max": float})
    cases, limits = rows.users.sum(), rows.limits[0]
    findings = [
        f"In {cases:,} cases, greedy limits were set beside {limits} ones; "
        f"{(rows.exact @ rows.users) / cases:.1%} of those are proven exact."
    ]
    for column, fault in (("d_min", "minimum is too high"), ("d_max", "maximum is too low")):
        if (rows[column] > 0).any():
            worst = rows.loc[rows[column].idxmax()]
            findings.append(
                f"At worst the greedy {fault} by {worst[column]:.2f}% on average ({worst.space}; "
                f"{worst.length} from a pool of up to {worst.pool:,})."
            )
        else:
            findings.append(f"The greedy {fault.split()[0]} is right in every context.")
    exhibits: list[Table | Figure] = []
    if rows.pool.nunique() > 1:
        longest = rows[rows.length == rows.length.max()]
        exhibits.append(
            Table("pools", f"d_min by the size of the pool, under {limits} limits.", _spread(longest, "pool", "d_min"))
        )
        exhibits.append(
            Figure("pools", "Greedy's error as the pool grows to the whole catalogue.", partial(_growth, longest))
        )
    elif rows.length.nunique() > 1:
        exhibits += [
            Table(d.replace("_", "-"), f"Mean {d} by the length of the list (Table 6).", _spread(rows, "length", d))
            for d in ("d_min", "d_max")
        ]
    else:
        columns = ["space", "surprise_max", "greedy_max", "d_max", "surprise_min", "greedy_min", "d_min"]
        exhibits.append(Table("limits", f"The {limits} limits and the greedy ones (Table 3).", rows[columns]))
    if "effects" in tables:
        exhibits.append(
            Table(
                "effects", "The share of the variance that each set of factors explains (Table 7).", tables["effects"]
            )
        )
    return Report(findings, [Section("Greedy limits against the true ones", _DEFINITION, exhibits)])


def _spread(rows: pd.DataFrame, across: str, value: str) -> pd.DataFrame:
    table = rows.pivot(index="space", columns=across, values=value).loc[rows.space.unique()]
    return pd.concat([table, table.mean().to_frame("average").T]).rename(columns=str).reset_index(names="space")


def _growth(rows: pd.DataFrame) -> Any:
    groups, style = list(rows.groupby("model", sort=False))[:MOST_PANELS], styles(rows.distance)
    figure, axes = panels(
        len(groups), 2, 2.3, "items in the pool", "greedy minimum's error, as a share of the range", legend=len(style)
    )
    for ax, (model, own) in zip(axes, groups, strict=True):
        for distance, line in own.groupby("distance", sort=False):
            ax.plot(line.pool, line.min_error_of_range, **style[distance])
        ax.set(xscale="log", title=wrapped(model), ylim=(0, 1.05 * rows.min_error_of_range.max() or 1))
        ax.minorticks_off()
        ax.set_xticks(own.pool.unique(), [f"{pool:,}" for pool in own.pool.unique()])
    legend(figure, style)
    return figure
