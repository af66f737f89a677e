"""The report of the curiosity study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.study.results import CuriosityResult
from surprise_cli.metrics import BUBBLE_METRICS
from surprise_cli.report import curiosity_figures as draw
from surprise_cli.report.parts import (
    Exhibit,
    Figure,
    Report,
    ReportTable,
    Section,
    distinct_names,
    interval_of,
    with_interval,
)


def report(result: CuriosityResult) -> Report:
    measures = result.measures.assign(name=distinct_names(result.measures))
    at_top = measures[measures.k == result.top_n]
    sections = [_accuracy(measures, at_top, result.top_n), _model(result), _weights(result)]
    return Report(list(_findings(at_top, result.top_n)), sections)


def _direction(row: pd.Series, other: str) -> str:
    if pd.isna(row[f"vs_{other}_low"]):
        return "with too few users to test it against"
    if row[f"vs_{other}_low"] > 0:
        return "above"
    return "below" if row[f"vs_{other}_high"] < 0 else "not distinguishable from"


def _findings(at_top: pd.DataFrame, k: int) -> Iterator[str]:
    for name, rows in at_top.groupby("name", sort=False):
        cell = rows.set_index(["measure", "variant"]).loc
        recall, probe, dcc = (cell[measure, "curiosity"] for measure in ("recall", "probe_recall", "dcc"))
        yield (
            f"{name}: with curiosity, Recall@{k} on held-out items is {recall.value:.3f}, "
            f"{_direction(recall, 'base')} the base order's {cell['recall', 'base'].value:.3f} and "
            f"{_direction(recall, 'random')} a random order's {cell['recall', 'random'].value:.3f}. "
            f"DCC is {dcc.value:.2f}, {_direction(dcc, 'base')} the base order's {cell['dcc', 'base'].value:.2f}."
        )
        if pd.isna(probe.value):
            yield f"{name}: no held-out rating is high enough to be a probe. Lower `probe_from`."
            continue
        yield (
            f"{name}, under the paper's probe protocol: curiosity scores {probe.value:.3f}, "
            f"{_direction(probe, 'base')} the base order's {cell['probe_recall', 'base'].value:.3f}. "
            f"A random order scores {cell['probe_recall', 'random'].value:.3f}, "
            f"and the base order reversed {cell['probe_recall', 'reversed'].value:.3f}."
        )
    yield "DCC is measured against the same history that set the prime, so it favours re-ranking by construction."


def _compared(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    own = rows[rows.measure == measure]
    columns = {"algorithm": own.name, "order": own.variant, "users": own.users, measure: interval_of(own, "value")}
    for other in ("base", "random"):
        columns[f"against {other}"] = np.where(own.variant == other, "", interval_of(own, f"vs_{other}", signed=True))
    return pd.DataFrame(columns)


def _accuracy(measures: pd.DataFrame, at_top: pd.DataFrame, k: int) -> Section:
    paired = "with 95% intervals; differences are paired by user"
    text = (
        "Each order ranks the same candidates. `objective` re-ranks by surprise that does not fade with exposure. The "
        "probe protocol adds liked held-out items to the base recommender's own best picks, where they mostly start "
        "last: so reversing the base order tends to win, and a re-ranker must at least beat the random one."
    )
    controls = partial(draw.by_cutoff, measures, ["base", "curiosity", "random", "reversed"])
    personal = partial(draw.by_cutoff, measures, ["curiosity", "objective"])
    exhibits: list[Exhibit] = [
        ReportTable("recall", f"Recall@{k} on held-out items, none injected, {paired}.", _compared(at_top, "recall")),
        ReportTable(
            "probe-recall", f"Recall@{k} under the paper's probe protocol, {paired}.", _compared(at_top, "probe_recall")
        ),
        ReportTable("dcc", f"DCC@{k}, {paired}.", _compared(at_top, "dcc")),
        Figure("cutoffs", "Base against curiosity, with both controls.", controls, "Figure 7"),
        Figure("personalisation", "Personalised against objective surprise.", personal, "Figure 8"),
        ReportTable(
            "tau",
            "Kendall's tau-b between the order of held-out items and their ratings.",
            _compared(measures, "tau"),
            "Table 2",
        ),
    ]
    return Section("Does curiosity find what users went on to choose?", text, exhibits)


def _model(result: CuriosityResult) -> Section:
    stimuli = partial(draw.stimuli, result.stimuli)
    exhibits: list[Exhibit] = [Figure("stimuli", "Objective and personalised surprise.", stimuli, "Figure 5")]
    if len(result.example_curves):
        caption = "Users from low to high primes: history, fitted curve, prime (dashed) and sweet spot (shaded)."
        exhibits.append(Figure("curves", caption, partial(draw.curves, result.example_curves), "Figure 6"))
    return Section("The curiosity model", "Every user's curve is in curves.csv.", exhibits)


def _weights(result: CuriosityResult) -> Section:
    summary = result.summary
    means = summary[["model", "distance", "algorithm", "users"]].assign(
        mean=with_interval(summary["mean"], summary.ci_low, summary.ci_high),
        **{
            spoken(name): interval_of(summary, name)
            for name in (each.column for each in BUBBLE_METRICS)
            if name in summary
        },
    )
    caption = f"Mean normalised surprise of the top {result.top_n}, under {summary.limits[0]} limits."
    exhibits: list[Exhibit] = [ReportTable("means", caption, means)]
    if len(sweeps := result.tradeoff):
        plot = partial(draw.tradeoff, sweeps.assign(name=distinct_names(sweeps) + " by " + sweeps.by))
        exhibits.append(Figure("tradeoff", "Accuracy against surprise. Points are labelled with the weight.", plot))
    return Section("Choosing a weight", "A weight of 0 keeps the base order, and 1 ignores it.", exhibits)
