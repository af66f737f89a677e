"""The figures of the main study, most of them after Lima (2019), chapter 4."""

from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.report.canvas import COLOURS, MOST_PANELS, legend, panels, styles, wrapped

SURPRISE = "normalised surprise"
_LEVELS = {"C": "terms", "U": "ratings", "0": "euclidean", "1": "cosine"}
_SIDES = {
    "Negatively-skewed vs other": ("negatively skewed", "other"),
    "Informational vs other": ("informational", "other"),
    "Symmetric vs asymmetric": ("symmetric", "asymmetric"),
    "Full vs Factorised": ("full", "factorised"),
    "Content vs Rating (Full)": ("terms", "ratings"),
    "Content vs Rating (Fact.)": ("doc2vec", "svd"),
}


def histograms(spaces: pd.DataFrame, bins: pd.DataFrame) -> Any:
    spaces = spaces.head(MOST_PANELS)
    height = 1.25 if len(spaces) > 2 else 2.6
    figure, axes = panels(len(spaces), 4, height, "distance", "share of pairs", gap=0.3, left=0.45)
    for ax, space in zip(axes, spaces.itertuples(), strict=True):
        own = bins[(bins.model == space.model) & (bins.distance == space.distance)]
        ax.stairs(own.share, [*own["from"], own.to.iloc[-1]], fill=True, color=COLOURS[0])
        ax.set_title(f"{wrapped(space.space, 30)}\nskew {space.skew:.2f}, cv {space.cv:.3f}", y=1)
        ax.set_yticks([])
        ax.locator_params(axis="x", nbins=3)
        ax.spines.left.set_visible(False)
    return figure


def boxes(configs: pd.DataFrame) -> Any:
    """One notched box for each config, in groups by space."""
    looks = styles(configs.algorithm)
    groups = list(configs.groupby("space", sort=False))[:MOST_PANELS]
    columns = 2 if len(groups) > 3 else 1
    per_column = -(-len(groups) // columns)
    height = max(per_column * (len(looks) + 1) * 0.15, 1.4)
    figure, axes = panels(columns, 2, height, SURPRISE, legend=len(looks), gap=1.5, left=1.5)
    step = 0.8 / len(looks)
    for column, ax in enumerate(axes):
        shown = groups[column * per_column : (column + 1) * per_column]
        for row, (_, group) in enumerate(shown):
            for box in group.itertuples():
                y = row + (list(looks).index(box.algorithm) + 0.5) * step - 0.4
                _draw_box(ax, box, y, min(step, 0.4) * 0.42, looks[box.algorithm])
        ax.set_yticks(range(len(shown)), [wrapped(space, 18) for space, _ in shown])
        ax.set(xlim=(-0.02, 1.02), ylim=(per_column - 0.5, -0.5))
        ax.hlines(np.arange(len(shown) - 1) + 0.5, 0, 1, color="#dddddd", linewidth=0.6)
    legend(figure, looks)
    return figure


def _draw_box(ax: Any, box: Any, y: float, half_height: float, look: dict[str, str]) -> None:
    notch_low = max(box.median - box.notch, box.q1)
    notch_high = min(box.median + box.notch, box.q3)
    x = np.array([box.q1, notch_low, box.median, notch_high, box.q3])
    half = np.array([1, 1, 0.45, 1, 1]) * half_height
    outline = np.r_[x, x[::-1]], np.r_[y - half, (y + half)[::-1]]
    ax.fill(*outline, facecolor=look["color"] + "55", edgecolor=look["color"], linewidth=0.8)
    marks = [box.whisker_low, box.q1, np.nan, box.median, np.nan, box.q3, box.whisker_high]
    ax.plot(marks, [y] * len(marks), linewidth=0.8, markevery=[3], markersize=3.5, **look)


def interactions(means: pd.DataFrame) -> Any:
    """A panel for each contrast; within it, the two levels of the other factor for each algorithm."""
    groups = list(means.groupby("contrast", sort=False))
    figure, axes = panels(len(groups), 3, 2.0, y=f"mean {SURPRISE}")
    looks = styles(["first", "second"])
    for ax, (contrast, rows) in zip(axes, groups, strict=True):
        algorithms = list(rows.groupby("algorithm", sort=False))
        for side, line, label in zip(looks, ("-", "--"), _SIDES[contrast], strict=True):
            for n, (_, pair) in enumerate(algorithms):
                ax.plot([n - 0.3, n + 0.3], pair[side], line, label=None if n else label, **looks[side])
        ax.set_xticks(range(len(algorithms)), [name for name, _ in algorithms])
        levels = " to ".join(_LEVELS[level] for level in rows.level.unique())
        ax.set_title(f"{contrast}\neach line: {levels}", y=1)
        ax.set(ylim=(0, 1), yticks=[0, 0.5, 1])
        ax.legend(loc="lower center", ncols=2, fontsize="small", columnspacing=1, borderpad=0)
    return figure


def flows(items: pd.DataFrame) -> Any:
    groups = list(items.groupby("title", sort=False))
    figure, axes = panels(len(groups), 4, 2.4, y="segment", gap=0.5)
    x = np.linspace(0, 1, 30)
    eased = (1 - np.cos(np.pi * x)) / 2
    for ax, (title, rows) in zip(axes, groups, strict=True):
        shares = rows["items"] / rows["items"].sum()
        for source, target, share in zip(rows.source, rows.target, shares, strict=True):
            centre = source + (target - source) * eased
            half = max(0.35 * share, 0.004)
            ax.fill_between(x, centre - half, centre + half, color=COLOURS[source], alpha=0.7, linewidth=0)
        for place, end, align in ((-0.03, "source", "right"), (1.03, "target", "left")):
            for segment, share in shares.groupby(rows[end]).sum().items():
                ax.text(place, segment, f"{share:.0%}", ha=align, va="center", fontsize="small")
        ax.set_xticks([0, 1], ["recommender", "evaluator"])
        ax.set(xlim=(-0.35, 1.35), ylim=(-0.5, 3.5), yticks=range(4), title=wrapped(title, 24))
    return figure


def axis_name(column: str) -> str:
    return SURPRISE if column == "mean" else spoken(column)


def _margins(rows: pd.DataFrame, column: str) -> pd.Series:
    return (rows["ci_high" if column == "mean" else f"{column}_high"] - rows[column]).fillna(0).clip(lower=0)


def in_each_space(configs: pd.DataFrame, across: str, up: str) -> Any:
    """Each config's mean of one measure against another, with a panel for each space."""
    looks = {name: look | {"linestyle": ""} for name, look in styles(configs.algorithm).items()}
    groups = list(configs.groupby("space", sort=False))[:MOST_PANELS]
    height = 3.2 if len(groups) < 3 else 1.8
    figure, axes = panels(
        len(groups), 4 if len(groups) > 6 else 3, height, axis_name(across), axis_name(up), legend=len(looks)
    )
    for ax, (space, own) in zip(axes, groups, strict=True):
        for name, rows in own.groupby("algorithm", sort=False):
            ax.errorbar(rows[across], rows[up], _margins(rows, up), _margins(rows, across), **looks[name])
        ax.set(title=wrapped(space, 30), xlim=(min(configs[across].fillna(0).min(), 0) - 0.05, 1))
        ax.set_ylim(bottom=0)
    legend(figure, looks)
    return figure


def against(configs: pd.DataFrame, x: str, x_label: str, diagonal: bool = False) -> Any:
    """Each config's mean surprise, with its interval, against another column. The highest in each space is labelled."""
    looks = {name: look | {"linestyle": ""} for name, look in styles(configs.algorithm).items()}
    figure, (ax,) = panels(1, 1, 3.6, x_label, f"mean {SURPRISE}", legend=len(looks))
    if diagonal:
        ax.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="#eeeeee")
    for name, rows in configs.groupby("algorithm", sort=False):
        ax.errorbar(rows[x], rows["mean"], _margins(rows, "mean"), **looks[name])
    for _, row in configs.dropna(subset="mean").sort_values("mean").drop_duplicates("space", keep="last").iterrows():
        label = row.code[:2] or wrapped(row.space, 14)
        ax.annotate(label, (row[x], row["mean"]), (0, 6), textcoords="offset points", ha="center", fontsize="x-small")
    ax.set_ylim(0, 1.05)
    legend(figure, looks)
    return figure
