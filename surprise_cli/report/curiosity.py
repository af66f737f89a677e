"""The report of the curiosity study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from surprise_cli.report import curiosity_figures as draw
from surprise_cli.report.parts import Figure, Folder, Report, Section, Table, distinct_names, interval_of, with_interval


def report(tables: Folder, top_n: int) -> Report:
    measures = tables["measures"]
    measures = measures.assign(name=distinct_names(measures))
    at_top = measures[measures.k == top_n]
    return Report(list(_findings(at_top, top_n)), list(_sections(tables, measures, at_top, top_n)))


def _direction(row: pd.Series, other: str) -> str:
    if pd.isna(row[f"vs_{other}_low"]):
        return "with too few users to test it against"
    return (
        "above"
        if row[f"vs_{other}_low"] > 0
        else "below"
        if row[f"vs_{other}_high"] < 0
        else "not distinguishable from"
    )


def _findings(at_top: pd.DataFrame, k: int) -> Iterator[str]:
    for name, rows in at_top.groupby("name", sort=False):
        cell = rows.set_index(["measure", "variant"]).loc
        recall, probe, dcc = (cell[measure, "curiosity"] for measure in ("recall", "probe_recall", "dcc"))
        yield (
            f"{name}: with curiosity, Recall@{k} on held-out items is "
            f"{recall.value:.3f}, {_direction(recall, 'base')} the base order's "
            f"{cell['recall', 'base'].value:.3f} and {_direction(recall, 'random')} a "
            f"random order's {cell['recall', 'random'].value:.3f}. "
            f"DCC is {dcc.value:.2f}, {_direction(dcc, 'base')} the base order's {cell['dcc', 'base'].value:.2f}."
        )
        if pd.isna(probe.value):
            yield f"{name}: no held-out rating is high enough to be a probe. Lower `probe_from`."
            continue
        yield (
            f"{name}, under the paper's probe protocol: curiosity scores "
            f"{probe.value:.3f}, {_direction(probe, 'base')} the base order's "
            f"{cell['probe_recall', 'base'].value:.3f}. A random order scores "
            f"{cell['probe_recall', 'random'].value:.3f}, "
            f"and the base order reversed {cell['probe_recall', 'reversed'].value:.3f}."
        )
    yield "DCC is measured against the same history that set the prime, so it favours re-ranking by construction."


def _compared(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    own = rows[rows.measure == measure]
    columns = {"algorithm": own.name, "order": own.variant, measure: interval_of(own, "value")}
    return pd.DataFrame(
        columns
        | {
            f"against {other}": np.where(own.variant == other, "", interval_of(own, f"vs_{other}", signed=True))
            for other in ("base", "random")
        }
    )


def _sections(tables: Folder, measures: pd.DataFrame, at_top: pd.DataFrame, k: int) -> Iterator[Section]:
    paired = "with 95% intervals; differences are paired by user"
    yield Section(
        "Does curiosity find what users went on to choose?",
        "Each order ranks the same candidates. `objective` re-ranks by surprise that "
        "does not fade with exposure. The probe protocol "
        "adds liked held-out items to the base recommender's own best picks, where "
        "they mostly start last: so reversing the base "
        "order tends to win, and a re-ranker must at least beat the random one.",
        [
            Table("recall", f"Recall@{k} on held-out items, none injected, {paired}.", _compared(at_top, "recall")),
            Table(
                "probe-recall",
                f"Recall@{k} under the paper's probe protocol, {paired}.",
                _compared(at_top, "probe_recall"),
            ),
            Table("dcc", f"DCC@{k}, {paired}.", _compared(at_top, "dcc")),
            Figure(
                "cutoffs",
                "Base against curiosity, with both controls (Figure 7).",
                partial(draw.by_cutoff, measures, ["base", "curiosity", "random", "reversed"]),
            ),
            Figure(
                "personalisation",
                "Personalised against objective surprise (Figure 8).",
                partial(draw.by_cutoff, measures, ["curiosity", "objective"]),
            ),
            Table(
                "tau",
                "Kendall's tau-b between the order of held-out items and their ratings (Table 2).",
                _compared(measures, "tau"),
            ),
        ],
    )
    exhibits: list[Table | Figure] = [
        Figure("stimuli", "Objective and personalised surprise (Figure 5).", partial(draw.stimuli, tables["stimuli"]))
    ]
    if len(examples := tables["example_curves"]):
        caption = (
            "Users from low to high primes: history, fitted curve, prime (dashed) and sweet spot (shaded) (Figure 6)."
        )
        exhibits.append(Figure("curves", caption, partial(draw.curves, examples)))
    yield Section("The curiosity model", "Every user's curve is in curves.csv.", exhibits)
    summary = tables["summary"]
    means = summary[["model", "distance", "algorithm"]].assign(
        mean=with_interval(summary["mean"], summary.ci_low, summary.ci_high)
    )
    exhibits = [Table("means", f"Mean normalised surprise of the top {k}, under {summary.limits[0]} limits.", means)]
    if "tradeoff" in tables:
        sweeps = tables["tradeoff"]
        plot = partial(draw.tradeoff, sweeps.assign(name=distinct_names(sweeps) + " by " + sweeps.by))
        exhibits.append(Figure("tradeoff", "Accuracy against surprise. Points are labelled with the weight.", plot))
    yield Section("Choosing a weight", "A weight of 0 keeps the base order, and 1 ignores it.", exhibits)
