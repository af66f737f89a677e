"""The main study: Algorithm 4 of Lima (2019) over a grid, with the analysis of section 4.3."""

from collections import Counter
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.statistics import box, comparisons
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.space.summary import BINS, Distribution, distribution
from surprise_cli.studies import factorial, flows
from surprise_cli.studies.base import Study, Tables
from surprise_cli.studies.design import Cell, Design, space_labels
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import Scored, require_held_out, score_lists

_MOST_COMPARISONS = 20_000


class _Outcome(NamedTuple):
    scored: Scored
    left_out: Counter[str]
    spread: Distribution
    source: np.ndarray | None


class SurpriseStudy(Study):
    """How much of the surprise on offer each algorithm gives, in each space."""

    name = "surprise"

    def check(self, design: Design) -> None:
        require_held_out(design.metrics, design.split is not None, "Add `split: random`")

    def _lists(self, lab: Lab, design: Design, cell: Cell) -> tuple[Lists, Counter[str]]:
        users = lab.memo.get("users", lambda: design.sample(lab.ratings))
        return lab.lists(cell.algorithm, cell.spec, design.request(users))

    def _source(self, lab: Lab, cell: Cell, lists: Lists) -> np.ndarray | None:
        resolved = cell.algorithm.resolved(cell.spec)
        return lab.memo.get(
            ("source", resolved), lambda: lab.executor.map(flows.source_segments, lab.spaces, [(*resolved, lists)])[0]
        )

    def recommend(self, lab: Lab, design: Design) -> Tables:
        def frame(cell: Cell) -> pd.DataFrame:
            lists = self._lists(lab, design, cell)[0]
            self._source(lab, cell, lists)  # While the algorithm's space is still in memory.
            return lists.frame(lab.ratings.users, lab.ratings.items)

        cells = [cell for group in design.by_space().values() for cell in group]
        distinct = {cell.algorithm.resolved(cell.spec): cell for cell in cells}
        frames = dict(zip(distinct, lab.each(frame, distinct.values(), "recommend"), strict=True))
        return {f"lists/{cell.name}": frames[cell.algorithm.resolved(cell.spec)] for cell in cells}

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        def in_space(cells: list[Cell]) -> dict[Cell, _Outcome]:
            spec, made = cells[0].spec, [self._lists(lab, design, cell) for cell in cells]
            wanted = any(metric.needs_primitive for metric in design.metrics)
            primitive = self._lists(lab, design, Cell(spec, design.primitive))[0] if wanted else None
            scored = score_lists(lab, spec, [lists for lists, _ in made], design.metrics, primitive)
            spread = lab.executor.map(_distribution, lab.spaces, [(spec,)])[0]
            return {
                cell: _Outcome(each, left_out + each.counts(), spread, self._source(lab, cell, lists))
                for cell, each, (lists, left_out) in zip(cells, scored, made, strict=True)
            }

        done = {
            cell: o for part in lab.each(in_space, design.by_space().values(), "evaluate") for cell, o in part.items()
        }
        outcomes = {cell: done[cell] for cell in design.cells()}
        tables = {f"users/{cell.name}": outcome.scored.frame for cell, outcome in outcomes.items()}
        tables |= _summaries(outcomes) | _distributions({cell.spec: o.spread for cell, o in outcomes.items()})
        return {name: table for name, table in (tables | _statistics(outcomes)).items() if len(table)}


def _distribution(spaces: SpaceCache, spec: SpaceSpec) -> Distribution:
    return distribution(spaces.space(spec))


def _summaries(outcomes: dict[Cell, _Outcome]) -> Tables:
    summary: list[dict[str, Any]] = []
    boxes, flowed, left_out = [], [], []
    for cell, (scored, counts, spread, source) in outcomes.items():
        target = flows.segments(scored.measured["item_alone"], spread.mean, spread.sd)
        summary.append(cell.labels() | scored.summary() | {"low_fidelity": flows.low_fidelity(target, spread)})
        boxes.append({"config": cell.name} | box(scored.by_user().to_numpy()))
        left_out += [(cell.name, *count) for count in counts.items()]
        if source is not None:
            items = np.bincount(source * flows.SEGMENTS + target)
            flowed += [(cell.name, *divmod(pair, flows.SEGMENTS), items[pair]) for pair in np.flatnonzero(items)]
    return {
        "summary": pd.DataFrame(summary),
        "boxes": pd.DataFrame(boxes),
        "flows": pd.DataFrame(flowed, columns=["config", "source", "target", "items"]),
        "counts": pd.DataFrame(left_out, columns=["config", "what", "count"]),
    }


def _distributions(spreads: dict[SpaceSpec, Distribution]) -> Tables:
    moments, histograms = [], []
    for spec, spread in spreads.items():
        labels, edges = space_labels(spec), np.linspace(spread.least, spread.most, BINS + 1)
        shape = {"mean": spread.mean, "sd": spread.sd, "cv": spread.cv, "skew": spread.skew}
        moments.append({"code": spec.code} | labels | shape | {"min": spread.least, "max": spread.most})
        histograms.append(pd.DataFrame(labels | {"from": edges[:-1], "to": edges[1:], "share": spread.shares}))
    return {"distances": pd.DataFrame(moments), "histograms": pd.concat(histograms)}


def _statistics(outcomes: dict[Cell, _Outcome]) -> Tables:
    labels = pd.DataFrame([cell.labels() for cell in outcomes])
    scores = {cell.name: outcome.scored.by_user() for cell, outcome in outcomes.items()}
    by_code = {code: scores[name] for name, code in zip(labels.config, labels.code, strict=True) if code}
    contrasts, interactions = factorial.contrasts(by_code)
    anovas = factorial.group_anovas(by_code)
    for algorithm, cells in labels.groupby("algorithm", sort=False) if not anovas else ():
        grid = cells.pivot(index="model", columns="distance", values="config").to_numpy().tolist()
        if (values := factorial.cube(scores, grid)) is not None:
            anovas += [{"algorithm": algorithm, "group": "all"} | row for row in factorial.anova(values)]
    # Configs are compared where they differ in one thing.
    alike = (["model", "distance"], ["model", "algorithm"], ["distance", "algorithm"])
    groups = [names for same in alike for _, names in labels.groupby(same, sort=False).config]
    too_many = sum(len(names) ** 2 for names in groups) > 2 * _MOST_COMPARISONS
    pairs = [
        pair
        for names in groups
        for pair in (((names.iloc[0], n) for n in names[1:]) if too_many else combinations(names, 2))
    ]
    return {
        "contrasts": contrasts,
        "interactions": interactions,
        "anova": pd.DataFrame(anovas),
        "comparisons": comparisons(scores, pairs),
    }
