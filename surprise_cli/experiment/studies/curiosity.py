"""The evaluation of Abbas & Niu (2019), with the controls that its Recall protocol needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.core.statistics import estimate
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import RandomSplit, Split
from surprise_cli.evaluation.measurements import with_ids
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.evaluation.options import Count, Share
from surprise_cli.evaluation.rerank.comparison import Comparison, frontier_row
from surprise_cli.evaluation.study.results import CuriosityResult, Tables
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.studies.base import Study, counts_table, lists_table
from surprise_cli.experiment.trials import Trial
from surprise_cli.metrics.accuracy import recall
from surprise_cli.metrics.homogeneity import Homogeneity
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.report import curiosity
from surprise_cli.report.parts import Report
from surprise_cli.rerankers.batch import Batch
from surprise_cli.rerankers.curiosity import measures
from surprise_cli.rerankers.curiosity.method import ByCuriosity, by_gaps
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings
from surprise_cli.rerankers.surprise import BySurprise
from surprise_cli.space.cache import SpaceCache

_EVERY = 2**31 - 1
_HISTOGRAM_BINS = 40
_SUFFIXES = {"base": "", "curiosity": "+cur"}  # The two orders that get files of their own.


@dataclass(frozen=True)
class _Rankings:
    """In the base recommender's order."""

    candidates: Lists
    with_probes: Lists
    held_out: Lists


class _Measure(NamedTuple):
    name: str
    k: int  # 0 for a measure with no cut-off.


# Each order's value for each user.
_Values = dict[_Measure, dict[str, np.ndarray]]


class CuriosityStudy(Study, CuriositySettings):
    """Each algorithm against itself re-ranked by curiosity, and against a random and a reversed order."""

    name = "curiosity"

    weight: float = Field(1, ge=0, le=1, description="1 is the paper's generator.")
    pool: int = Field(defaults.POOL, ge=1, le=10_000)
    cutoffs: Annotated[tuple[Count, ...], Field(min_length=1)] = (5, 10, 20, 30, 40, 50)
    probes: int = Field(10, ge=1)
    probe_from: float | None = Field(None, description="The least rating of a probe; by default 80% of the highest.")
    sweep: tuple[Share, ...] = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)

    def split(self, grid: Grid) -> Split:
        return grid.split or RandomSplit()

    def recommend(self, trials: list[Trial], cells: list[Cell]) -> Tables:
        (trial,) = trials
        self._model(trial)  # First, so that unfit data is refused before any training.
        rankings = trial.context.each(partial(self._rankings, trial), cells, "recommend")
        tables = {}
        for cell, ranked in zip(cells, rankings, strict=True):
            orders = self._orders(trial, ranked.candidates, self.pool)
            for order, suffix in _SUFFIXES.items():
                tables[f"lists/{cell.name}{suffix}"] = lists_table([(trial, orders[order].top(cell.top_n))])
        return tables

    def evaluate(self, trials: list[Trial]) -> CuriosityResult:
        (trial,) = trials
        context = trial.context
        users: Tables = {}
        summary, compared, tradeoff = [], [], []
        for cell in trial.grid.cells:
            ranked = self._rankings(trial, cell)
            orders = self._orders(trial, ranked.candidates, self.pool)
            values = self._measures(trial, ranked, orders, sorted({*self.cutoffs, cell.top_n}))
            named = {"config": cell.name, "algorithm": cell.title}
            compared += [named | row for row in _compared(values)]
            tradeoff += [named | row for row in self._tradeoff(trial, cell, ranked.candidates)]
            for order, suffix in _SUFFIXES.items():
                measured = measure(context, orders[order].top(cell.top_n), Plan(cell.spec, trial.grid.measured))
                shown = [measure for measure in values if measure.k in (0, cell.top_n) and measure.name != "ius"]
                own = pd.DataFrame({each.name: values[each][order] for each in shown}, index=ranked.candidates.users)
                users[cell.name + suffix] = with_ids(measured.rows.join(own), context.ratings.users)
                labels = cell.labels() | {"config": cell.name + suffix, "code": "", "algorithm": cell.title + suffix}
                summary.append(labels | measured.summary() | own.mean().to_dict())
        model = self._model(trial)
        curves = model.frame(context.ratings.users)
        return CuriosityResult(
            summary=pd.DataFrame(summary),
            users=users,
            counts=counts_table({"all": Counter(model.caveats())}),
            top_n=trial.grid.lengths[0],
            measures=pd.DataFrame(compared),
            tradeoff=pd.DataFrame(tradeoff),
            curves=curves,
            example_curves=_example_curves(model, curves),
            stimuli=_stimuli(model),
        )

    def report(self, result: CuriosityResult) -> Report:
        return curiosity.report(result)

    def _model(self, trial: Trial) -> CuriosityModel:
        spaces = trial.context.spaces
        return trial.memo.get("curiosity", lambda: CuriosityModel.of(spaces.dataset, self, trial.seed, spaces.store))

    def _probes(self, trial: Trial) -> Ragged:
        """Up to so many highly rated held-out items for each user, drawn at random."""
        held = _held_out(trial)
        highest = held.values.max()
        least = highest - abs(highest) / 5 if self.probe_from is None else self.probe_from
        liked = held.keep(held.values >= least)
        return liked.known.keep(liked.known.ranks(draws(liked.hashes, trial.seed, "probes")) < self.probes)

    def _rankings(self, trial: Trial, cell: Cell) -> _Rankings:
        context = trial.context

        def rank() -> _Rankings:
            held = _held_out(trial).known
            users = trial.sample((held.lengths > 0) & (context.ratings.known.lengths > 0))
            if not len(users):
                raise DataError("No user has both training and held-out ratings.")
            task = cell, trial.seed, trial.grid.request(users, self.pool), held, self._probes(trial)
            return context.executor.map(_rank, context.spaces, [task])[0]

        return trial.memo.get(("rankings", cell.algorithm.resolved(cell.spec)), rank)

    def _orders(self, trial: Trial, lists: Lists, pool: int) -> dict[str, Lists]:
        model = self._model(trial)
        objective = trial.memo.get("objective", lambda: replace(model, forgetting=0))
        ratings = trial.context.ratings
        listed = lists.items
        user_lots = draws(ratings.users.hashes[lists.users], trial.seed, "control")
        lots = scramble(user_lots[listed.owners] ^ ratings.items.hashes[listed.values])
        return {
            "base": lists,
            "curiosity": by_gaps(lists, model.gaps(lists), self.weight, pool),
            "objective": by_gaps(lists, objective.gaps(lists), self.weight, pool),
            "random": lists.reordered(listed.order(lots)),
            "reversed": lists.reordered(listed.order(-listed.places)),
        }

    def _measures(self, trial: Trial, ranked: _Rankings, orders: dict[str, Lists], cutoffs: list[int]) -> _Values:
        assert trial.context.held_out
        users = ranked.candidates.users
        held = _held_out(trial)
        relevant = trial.context.held_out.counts[users]
        probes = self._probes(trial).take(users)
        with_probes = self._orders(trial, ranked.with_probes, _EVERY)
        held_out_alone = self._orders(trial, ranked.held_out, _EVERY)
        values: _Values = {}
        for order, lists in orders.items():
            listed = lists.items
            injected = with_probes[order].items
            hits = listed.found_in(held.known.take(users))
            probe_hits = injected.found_in(probes)
            heights = self._model(trial).curiousness(lists)
            found = {}
            for k in cutoffs:
                found[_Measure("recall", k)] = recall(listed, hits & (listed.places < k), relevant)
                found[_Measure("probe_recall", k)] = recall(
                    injected, probe_hits & (injected.places < k), probes.lengths
                )
                found[_Measure("dcc", k)] = measures.dcc(listed, heights, k)
                found[_Measure("ius", k)] = np.array([measures.inter_user_similarity(listed, k)])
            tested = held_out_alone[order].items
            given = held.matrix()[users[tested.owners], tested.values]
            found[_Measure("tau", 0)] = measures.kendall_tau(tested.starts, -tested.places, given)
            for key, each in found.items():
                values.setdefault(key, {})[order] = each
        return values

    def _tradeoff(self, trial: Trial, cell: Cell, base: Lists) -> Iterator[dict[str, Any]]:
        if not self.sweep:
            return
        context = trial.context
        training = Training(context.spaces, cell.spec, trial.seed)
        comparison = Comparison(context, cell.spec, base.top(cell.top_n), base.users, (Homogeneity(),))
        before = comparison.measure(comparison.base)
        settings = {key: getattr(self, key) for key in CuriositySettings.model_fields}
        # The held-out ratings are this study's test, so neither method learns from them.
        for method in (ByCuriosity(**settings), BySurprise()):
            batch = Batch.of(method, training, base, self.pool, cell.top_n)
            for weight in self.sweep:
                labels = {"by": method.name, "weight": weight, "top_n": cell.top_n, "limits": comparison.limits}
                yield labels | frontier_row(before, comparison.measure(batch.reranked(weight)))


def _held_out(trial: Trial) -> Ratings:
    assert trial.context.held_out, "the study always has a split"
    return trial.context.held_out.ratings


def _rank(spaces: SpaceCache, cell: Cell, seed: int, request: Request, held: Ragged, probes: Ragged) -> _Rankings:
    algorithm, read = cell.algorithm.resolved(cell.spec)
    model = algorithm.fitted(Training(spaces, read, seed))
    candidates, with_probes, held_out = [], [], []
    for part, scores in model.scores(request):
        best = model.top(part, scores)
        extra = probes.take(part.users)
        candidates.append(best)
        with_probes.append(_by_score(part.users, scores, best.items, extra.keep(~extra.found_in(best.items))))
        held_out.append(_by_score(part.users, scores, held.take(part.users)))
    return _Rankings(Lists.joined(candidates), Lists.joined(with_probes), Lists.joined(held_out))


def _by_score(users: np.ndarray, scores: np.ndarray, *groups: Ragged) -> Lists:
    """Ties go to the lower id, never to the probes."""
    rows = np.concatenate([group.owners for group in groups])
    items = np.concatenate([group.values for group in groups])
    order = np.lexsort((items, -scores[rows, items], rows))
    return Lists(users, Ragged.from_owners(rows[order], items[order], len(users)))


def _compared(values: _Values) -> Iterator[dict[str, Any]]:
    """Each mean, with its paired differences from the base order and from the random one."""
    for key, by_order in values.items():
        for order, each in by_order.items():
            found = estimate(each)
            row = {"measure": key.name, "k": key.k, "variant": order} | found.columns("value")
            for other in ("base", "random"):
                row |= estimate(each - by_order[other]).columns(f"vs_{other}")
            yield row | {"users": np.nan if key.name == "ius" else found.users}


def _stimuli(model: CuriosityModel) -> pd.DataFrame:
    """The data behind Figure 5."""
    has_pair = model.objective.topics.lengths > 1
    histograms = []
    for kind, values in (("objective", model.objective.bits[has_pair]), ("personalised", model.past)):
        counts, edges = np.histogram(values, _HISTOGRAM_BINS)
        histograms.append(pd.DataFrame({"kind": kind, "from": edges[:-1], "to": edges[1:], "count": counts}))
    return pd.concat(histograms, ignore_index=True)


def _example_curves(model: CuriosityModel, curves: pd.DataFrame) -> pd.DataFrame:
    """The data behind Figure 6: five users, from low primes to high."""
    examples = curves[curves.flag == ""].sort_values("prime", kind="stable")
    if len(examples):
        examples = examples.iloc[np.unique((np.linspace(0.1, 0.9, 5) * len(examples)).astype(int))]
    return examples.join(pd.DataFrame(model.histograms[examples.index], index=examples.index).add_prefix("bin_"))
