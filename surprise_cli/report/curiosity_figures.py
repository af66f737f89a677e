"""The figures of Abbas & Niu (2019), and the study's sweep of the weight."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from surprise_cli.report.canvas import COLOURS, MOST_PANELS, legend, panels, styles, wrapped

MEASURES = {
    "recall": "Recall, held-out items",
    "probe_recall": "Recall, probes injected",
    "dcc": "DCC",
    "ius": "inter-user similarity",
}
_LABEL_GAP = 0.05  # Of the axes: labels any closer would overlap.


def stimuli(bins: pd.DataFrame) -> Any:
    figure, axes = panels(2, 2, 2.4, gap=0.9)
    labels = {"objective": ("objective surprise, bits", "items"), "personalised": ("personalised stimulus", "ratings")}
    for ax, (kind, (x, y)) in zip(axes, labels.items(), strict=True):
        own = bins[bins.kind == kind]
        ax.stairs(own["count"], [*own["from"], own.to.iloc[-1]], fill=True, color=COLOURS[0])
        ax.set(xlabel=x, ylabel=y)
    return figure


def curves(users: pd.DataFrame) -> Any:
    figure, axes = panels(len(users), 5, 1.8, "stimulus", "density", gap=0.4, left=0.65)
    x = np.linspace(0.005, 0.995, 100)
    shares = users.filter(like="bin_").to_numpy()
    for ax, user, heights in zip(axes, users.itertuples(), shares * shares.shape[1], strict=True):
        log_density = (user.alpha - 1) * np.log(x) + (user.beta - 1) * np.log1p(-x) - betaln(user.alpha, user.beta)
        ax.axvspan(user.sweet_low, user.sweet_high, color=COLOURS[3], alpha=0.25, linewidth=0)
        ax.stairs(heights, np.linspace(0, 1, len(heights) + 1), color=COLOURS[7])
        ax.plot(x, np.exp(log_density), color=COLOURS[0])
        ax.axvline(user.prime, color=COLOURS[1], linestyle="--")
        ax.set(title=f"user {str(user.user_id)[:14]}\nprime {user.prime:.2f}", xticks=[0, 0.5, 1], ylim=(0, None))
    return figure


def by_cutoff(measures: pd.DataFrame, variants: list[str]) -> Any:
    """A row of panels for each algorithm."""
    groups = list(measures.groupby("name", sort=False))[: MOST_PANELS // len(MEASURES)]
    style = styles(["base", "curiosity", "objective", "random", "reversed"])
    figure, axes = panels(len(groups) * len(MEASURES), len(MEASURES), 1.7, "K", legend=len(variants), left=0.6)
    for ax, ((name, rows), measure) in zip(axes, product(groups, MEASURES), strict=True):
        for variant in variants:
            line = rows[(rows.measure == measure) & (rows.variant == variant)]
            colour = style[variant]["color"]
            ax.plot(line.k, line.value, **style[variant])
            ax.fill_between(line.k, line.value_low, line.value_high, color=colour, alpha=0.2, linewidth=0)
        ax.set(title=f"{wrapped(name, 26)}\n{MEASURES[measure]}", ylim=(0, None))
    legend(figure, {variant: style[variant] for variant in variants})
    return figure


def tradeoff(sweeps: pd.DataFrame) -> Any:
    """One line for each `name`, with its points labelled by weight."""
    style = styles(sweeps.name)
    x_label = f"normalised surprise ({sweeps.limits.iloc[0]} limits)"
    y_label = f"NDCG, top {sweeps.top_n.iloc[0]}"
    figure, (ax,) = panels(1, 1, 4, x_label, y_label, legend=len(style))
    points = sweeps[["normalised_surprise", "ndcg"]]
    extent = (points.max() - points.min()).to_numpy() + 1e-9
    labelled: list[np.ndarray] = []
    for name, line in sweeps.groupby("name", sort=False):
        ax.plot(line.normalised_surprise, line.ndcg, **style[name])
        colour = style[name]["color"]
        for weight, point in zip(line.weight, points.loc[line.index].to_numpy(), strict=True):
            is_clear = all(np.abs((other - point) / extent).max() > _LABEL_GAP for other in labelled)
            if is_clear:
                labelled.append(point)
                ax.annotate(f"{weight:g}", point, (4, 4), textcoords="offset points", fontsize="small", color=colour)
    legend(figure, style)
    return figure
