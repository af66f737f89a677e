"""The figures of Lima (2019), chapter 4."""

from typing import Any

import numpy as np
import pandas as pd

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
    figure, axes = panels(
        len(spaces), 4, 1.25 if len(spaces) > 2 else 2.6, "distance", "share of pairs", gap=0.3, left=0.45
    )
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
    style, groups = styles(configs.algorithm), list(configs.groupby("space", sort=False))[:MOST_PANELS]
    columns = 2 if len(groups) > 3 else 1
    each = -(-len(groups) // columns)
    figure, axes = panels(
        columns, 2, max(each * (len(style) + 1) * 0.15, 1.4), SURPRISE, legend=len(style), gap=1.5, left=1.5
    )
    for column, ax in enumerate(axes):
        shown, step = groups[column * each : (column + 1) * each], 0.8 / len(style)
        for row, (_, group) in enumerate(shown):
            for box in group.itertuples():
                y, look = row + (list(style).index(box.algorithm) + 0.5) * step - 0.4, style[box.algorithm]
                low, high = max(box.median - box.notch, box.q1), min(box.median + box.notch, box.q3)
                x, half = (
                    np.array([box.q1, low, box.median, high, box.q3]),
                    np.array([1, 1, 0.45, 1, 1]) * min(step, 0.4) * 0.42,
                )
                outline = np.r_[x, x[::-1]], np.r_[y - half, (y + half)[::-1]]
                ax.fill(*outline, facecolor=look["color"] + "55", edgecolor=look["color"], linewidth=0.8)
                marks = [box.whisker_low, box.q1, np.nan, box.median, np.nan, box.q3, box.whisker_high]
                ax.plot(marks, [y] * 7, linewidth=0.8, markevery=[3], markersize=3.5, **look)
        ax.set_yticks(range(len(shown)), [wrapped(space, 18) for space, _ in shown])
        ax.set(xlim=(-0.02, 1.02), ylim=(each - 0.5, -0.5))
        ax.hlines(np.arange(len(shown) - 1) + 0.5, 0, 1, color="#dddddd", linewidth=0.6)
    legend(figure, style)
    return figure


def interactions(means: pd.DataFrame) -> Any:
    """A panel for each contrast; within it, the two levels of the other factor for each algorithm."""
    groups = list(means.groupby("contrast", sort=False))
    figure, axes = panels(len(groups), 3, 2.0, y=f"mean {SURPRISE}")
    for ax, (contrast, rows) in zip(axes, groups, strict=True):
        algorithms = list(rows.groupby("algorithm", sort=False))
        for n, (_, pair) in enumerate(algorithms):
            for side, label, look in zip(
                ("first", "second"), _SIDES[contrast], styles(["first", "second"]).values(), strict=True
            ):
                ax.plot(
                    [n - 0.3, n + 0.3], pair[side], "-" if side == "first" else "--", label=None if n else label, **look
                )
        ax.set_xticks(range(len(algorithms)), [name for name, _ in algorithms])
        ax.set_title(f"{contrast}\neach line: {' to '.join(_LEVELS[level] for level in rows.level.unique())}", y=1)
        ax.set(ylim=(0, 1), yticks=[0, 0.5, 1])
        ax.legend(loc="lower center", ncols=2, fontsize="small", columnspacing=1, borderpad=0)
    return figure


def flows(items: pd.DataFrame) -> Any:
    groups = list(items.groupby("title", sort=False))
    figure, axes = panels(len(groups), 4, 2.4, y="segment", gap=0.5)
    ease = (1 - np.cos(np.linspace(0, np.pi, 30))) / 2
    for ax, (title, rows) in zip(axes, groups, strict=True):
        for source, target, share in zip(rows.source, rows.target, rows["items"] / rows["items"].sum(), strict=True):
            centre, half = source + (target - source) * ease, max(0.35 * share, 0.004)
            ax.fill_between(
                np.linspace(0, 1, len(ease)),
                centre - half,
                centre + half,
                color=COLOURS[source],
                alpha=0.7,
                linewidth=0,
            )
        for x, end, align in ((-0.03, "source", "right"), (1.03, "target", "left")):
            for segment, share in (rows.groupby(end)["items"].sum() / rows["items"].sum()).items():
                ax.text(x, segment, f"{share:.0%}", ha=align, va="center", fontsize="small")
        ax.set_xticks([0, 1], ["recommender", "evaluator"])
        ax.set(xlim=(-0.35, 1.35), ylim=(-0.5, 3.5), yticks=range(4), title=wrapped(title, 24))
    return figure


def against(configs: pd.DataFrame, x: str, x_label: str, diagonal: bool = False) -> Any:
    """Each config's mean, with its interval, against another column."""
    style = styles(configs.algorithm)
    figure, (ax,) = panels(1, 1, 3.6, x_label, f"mean {SURPRISE}", legend=len(style))
    if diagonal:
        ax.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="#eeeeee")
    for name, rows in configs.groupby("algorithm", sort=False):
        ax.errorbar(rows[x], rows["mean"], (rows.ci_high - rows["mean"]).fillna(0), linestyle="", **style[name])
    ax.set_ylim(0, 1)
    legend(figure, {name: look | {"linestyle": ""} for name, look in style.items()})
    return figure
