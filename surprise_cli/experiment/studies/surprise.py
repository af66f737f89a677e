"""The main study: Algorithm 4 of Lima (2019) over a grid, pooled over seeds and folds."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.audit import Audit, audit, bubble_metrics
from surprise_cli.evaluation.measurements import one_row_a_pair, with_ids
from surprise_cli.evaluation.measuring import Plan, require_held_out
from surprise_cli.evaluation.recommending import cached_lists
from surprise_cli.evaluation.study import low_fidelity
from surprise_cli.evaluation.study.agreement import agreement
from surprise_cli.evaluation.study.results import GridResult, Panel, Tables
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.studies import grid_tables
from surprise_cli.experiment.studies.base import Study, counts_table, lists_table
from surprise_cli.experiment.trials import Trial
from surprise_cli.experiment.tuning import tuned
from surprise_cli.metrics.surprise import NormalisedSurprise
from surprise_cli.recommenders.external import ExternalLists
from surprise_cli.report import grid as grid_report
from surprise_cli.report.parts import Report
from surprise_cli.rerankers.algorithm import Reranked
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.space.summary import Distribution, distribution

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Made:
    lists: Lists
    left_out: Counter[str]
    sources: np.ndarray | None  # For each listed item, its segment of the algorithm's own distribution.


class SurpriseStudy(Study):
    """How deep a bubble each algorithm makes, how much surprise it gives and how accurate it is, in each space."""

    name = "surprise"
    takes = frozenset({"metrics", "tune", "top_n", "seed", "split"})

    def check(self, grid: Grid) -> None:
        require_held_out(grid.metrics, grid.split is not None, "Add `split: random`")
        if grid.tune and grid.tune.metric.needs_primitive:
            raise ValueError(f"tune: cannot tune by {grid.tune.metric.name}, which needs a primitive model.")

    def recommend(self, trials: list[Trial], cells: list[Cell]) -> Tables:
        # Configs that share their lists share one table.
        alike = {_identity(cell): cell for cell in cells}
        work = list(product(trials, alike.values()))
        trials[0].context.each(lambda pair: _made(*pair), work, "recommend")
        tables = {
            key: lists_table((trial, _made(trial, cell).lists) for trial in trials) for key, cell in alike.items()
        }
        return {f"lists/{cell.name}": tables[_identity(cell)] for cell in cells}

    def evaluate(self, trials: list[Trial]) -> GridResult:
        grid = trials[0].grid
        context = trials[0].context
        groups: dict[tuple[SpaceSpec, int], list[Cell]] = {}
        for cell in grid.cells:
            groups.setdefault((cell.spec, cell.top_n), []).append(cell)
        # Spaces that are slow to build come last, so that the rest need not wait.
        work = sorted(product(trials, groups), key=lambda pair: any(cell.is_slow for cell in groups[pair[1]]))
        found = context.each(lambda pair: _audit(pair[0], groups[pair[1]]), work, "evaluate")
        audits = dict(zip(work, found, strict=True))

        panels = []
        for key, cells in groups.items():
            pooled = Audit.pooled([audits[trial, key] for trial in trials])
            panels.append(Panel(pooled, key[1], {cell.title: cell.name for cell in cells}))
        by_cell = {
            cell: panel.audit.systems[cell.title]
            for panel, cells in zip(panels, groups.values(), strict=True)
            for cell in cells
        }
        runs = pd.DataFrame(
            cell.labels() | trial.labels | audits[trial, (cell.spec, cell.top_n)].systems[cell.title].summary()
            for cell, trial in product(grid.cells if len(trials) > 1 else [], trials)
        )
        spreads = {cell.spec: _distribution(trials[0], cell.spec) for cell in grid.cells}
        sources = {cell: _made(trials[0], cell).sources for cell in grid.cells}
        counts = {
            cell.name: sum((_made(trial, cell).left_out for trial in trials), measured.counts)
            for cell, measured in by_cell.items()
        }
        tests = grid_tables.tests(by_cell)
        return GridResult(
            summary=grid_tables.summary(by_cell, runs, spreads),
            users={cell.name: with_ids(measured.rows, context.ratings.users) for cell, measured in by_cell.items()},
            counts=counts_table(counts),
            panels=panels,
            has_verdicts=grid.bubble,
            unlike_candidates=_unlike_candidates(grid),
            yardsticks=grid_tables.yardsticks(panels),
            comparisons=one_row_a_pair(tests),
            tests=tests,
            runs=runs,
            tuning=_tuning(trials),
            agreement=agreement(panels),
            boxes=grid_tables.boxes(by_cell),
            distances=grid_tables.distances(spreads, panels),
            histograms=grid_tables.histograms(spreads),
            flows=grid_tables.flows(by_cell, sources, spreads),
            **grid_tables.factorial_tests(by_cell),
        )

    def report(self, result: GridResult) -> Report:
        return grid_report.report(result)


def _identity(cell: Cell) -> tuple[object, ...]:
    """Equal for cells that have the same lists."""
    is_tuned = len(cell.choices) > 1
    return (cell.choices, cell.spec, cell.top_n) if is_tuned else (*cell.algorithm.resolved(cell.spec), cell.top_n)


def _made(trial: Trial, cell: Cell) -> _Made:
    return trial.memo.get(("lists", _identity(cell)), lambda: _make(trial, cell))


def _make(trial: Trial, cell: Cell) -> _Made:
    grid, context = trial.grid, trial.context
    algorithm = tuned(trial, cell).chosen
    if isinstance(algorithm, Reranked):
        algorithm = algorithm.validated_like(trial.split)
    users = trial.memo.get("users", trial.sample)
    if isinstance(algorithm, ExternalLists):
        return _Made(*algorithm.read(context.ratings, grid.request(users, cell.top_n)), None)
    if cell.top_n < max(grid.lengths) and algorithm.has_nested_lists:
        lists = _made(trial, replace(cell, top_n=max(grid.lengths))).lists.top(cell.top_n)
    else:
        lists = cached_lists(context, algorithm, cell.spec, grid.request(users, cell.top_n))
    sources = None
    if any(each.code for each in grid.cells) and lists.items.lengths.all():
        # While the algorithm's space is still in memory.
        task = *algorithm.resolved(cell.spec), lists, trial.seed
        (sources,) = context.executor.map(low_fidelity.source_segments, context.spaces, [task])
    return _Made(lists, Counter(), sources)


def _audit(trial: Trial, cells: list[Cell]) -> Audit:
    grid, context = trial.grid, trial.context
    spec = cells[0].spec
    primitive = None
    if any(metric.needs_primitive for metric in grid.metrics):
        primitive = _made(trial, replace(cells[0], choices=(grid.primitive,))).lists
    has_one_kind = len({model.content for model in grid.model}) == 1
    bubble = bubble_metrics(context, spec.model if has_one_kind else None) if grid.bubble else []
    metrics = tuple(dict.fromkeys([NormalisedSurprise(), *bubble, *grid.metrics]))
    systems = {cell.title: _made(trial, cell).lists for cell in cells}
    plan = Plan(spec, metrics, context.held_out, primitive)
    candidates = grid.candidates if isinstance(grid.candidates, int) else None
    found = audit(context, systems, plan, len(metrics) > 1, candidates)
    _distribution(trial, spec)  # While the space is still in memory.
    return found


def _distribution(trial: Trial, spec: SpaceSpec) -> Distribution:
    context = trial.context
    return trial.memo.get(("distribution", spec), lambda: context.executor.map(_describe, context.spaces, [(spec,)])[0])


def _describe(spaces: SpaceCache, spec: SpaceSpec) -> Distribution:
    return distribution(spaces.space(spec))


def _tuning(trials: list[Trial]) -> pd.DataFrame:
    grid = trials[0].grid
    rows = []
    for cell, trial in product(grid.cells, trials):
        chosen, values = tuned(trial, cell)
        for algorithm, value in values.items():
            assert grid.tune
            tried = {"tried": algorithm.label, "metric": grid.tune.metric.column, "validation": value}
            rows.append(
                {"config": cell.name, "algorithm": cell.title} | trial.labels | tried | {"chosen": algorithm == chosen}
            )
    return pd.DataFrame(rows)


def _unlike_candidates(grid: Grid) -> str:
    from_files = [algorithm.reads_a_file for algorithm in grid.algorithm]
    if not (isinstance(grid.candidates, int) and any(from_files) and (len(grid.measured) > 1 or not all(from_files))):
        return ""
    warning = (
        f"Not like for like: the built-in algorithms and the yardsticks chose among {grid.candidates:,} random "
        "candidates, and the files of lists presumably among all items. That alone can reverse their order. Set "
        "`candidates: all`."
    )
    log.warning("%s", warning)
    return warning
