"""The evaluation of Abbas & Niu (2019), with the controls that its Recall protocol needs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import RandomSplit, Split
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.recommenders.base import Request, Training, top
from surprise_cli.rerankers.curiosity import measures
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings
from surprise_cli.rerankers.curiosity.reranking import POOL, by_gaps, by_surprise
from surprise_cli.space.cache import SpaceCache
from surprise_cli.studies.base import Study, Tables
from surprise_cli.studies.design import Cell, Count, Design
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import score_lists
from surprise_cli.studies.tradeoff import WEIGHTS, sweep

_EVERY = 2**31 - 1
_HISTOGRAM_BINS = 40


@dataclass(frozen=True)
class _Rankings:
    """In the base recommender's order."""

    candidates: Lists
    with_probes: Lists
    held_out: Lists


class CuriosityStudy(Study, CuriositySettings):
    """Each algorithm against itself re-ranked by curiosity, and against a random and a reversed order."""

    name = "curiosity"

    weight: float = Field(1, ge=0, le=1, description="1 is the paper's generator.")
    pool: int = Field(POOL, ge=1, le=10_000)
    cutoffs: Annotated[tuple[Count, ...], Field(min_length=1)] = (5, 10, 20, 30, 40, 50)
    probes: int = Field(10, ge=1)
    probe_from: float | None = Field(None, description="The least rating of a probe; by default 80% of the highest.")
    sweep: tuple[Annotated[float, Field(ge=0, le=1)], ...] = WEIGHTS

    def split(self, design: Design) -> Split:
        return design.split or RandomSplit()

    def _model(self, lab: Lab) -> CuriosityModel:
        return lab.memo.get(
            "curiosity", lambda: CuriosityModel.of(lab.spaces.dataset, self, lab.seed, lab.spaces.store)
        )

    def _probes(self, lab: Lab) -> Ragged:
        """Up to so many highly rated held-out items for each user, drawn at random."""
        assert lab.held_out
        held = lab.held_out.ratings
        highest = held.values.max()
        liked = held.keep(held.values >= (highest - abs(highest) / 5 if self.probe_from is None else self.probe_from))
        return liked.known.keep(liked.known.ranks(draws(liked.hashes, lab.seed, "probes")) < self.probes)

    def _rankings(self, lab: Lab, design: Design, cell: Cell) -> _Rankings:
        def rank() -> _Rankings:
            assert lab.held_out
            held = lab.held_out.ratings.known
            users = design.sample(lab.ratings, (held.lengths > 0) & (lab.ratings.known.lengths > 0))
            if not len(users):
                raise DataError("No user has both training and held-out ratings.")
            request = replace(design.request(users, None), top_n=self.pool)
            return lab.executor.map(_rank, lab.spaces, [(cell, lab.seed, request, held, self._probes(lab))])[0]

        return lab.memo.get(("rankings", cell.algorithm.resolved(cell.spec)), rank)

    def _variants(self, lab: Lab, lists: Lists, pool: int) -> dict[str, Lists]:
        model, listed = self._model(lab), lists.items
        objective = lab.memo.get("objective", lambda: replace(model, forgetting=0))
        users = draws(lab.ratings.users.hashes[lists.users], lab.seed, "control")
        return {
            "base": lists,
            "curiosity": by_gaps(lists, model.gaps(lists), self.weight, pool),
            "objective": by_gaps(lists, objective.gaps(lists), self.weight, pool),
            "random": lists.reordered(
                listed.order(scramble(users[listed.owners] ^ lab.ratings.items.hashes[listed.values]))
            ),
            "reversed": lists.reordered(listed.order(-listed.places)),
        }

    def recommend(self, lab: Lab, design: Design) -> Tables:
        model, tables = self._model(lab), {}  # First, so that unfit data is refused before any training.
        ranked = lab.each(partial(self._rankings, lab, design), design.cells(), "recommend")
        for cell, base in zip(design.cells(), (each.candidates for each in ranked), strict=True):
            for name, lists in (("", base), ("+cur", by_gaps(base, model.gaps(base), self.weight, self.pool))):
                tables[f"lists/{cell.name}{name}"] = lists.top(design.top_n).frame(lab.ratings.users, lab.ratings.items)
        return tables

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        model, tables = self._model(lab), {}
        rows: dict[str, list[dict[str, Any]]] = {"summary": [], "measures": [], "tradeoff": []}
        for cell in design.cells():
            ranked = self._rankings(lab, design, cell)
            variants, named = (
                self._variants(lab, ranked.candidates, self.pool),
                {"config": cell.name, "algorithm": cell.algorithm.label},
            )
            values = self._measures(lab, ranked, variants, sorted({*self.cutoffs, design.top_n}))
            rows["measures"] += [named | row for row in _compared(values)]
            pair = [variants[name].top(design.top_n) for name in ("base", "curiosity")]
            for variant, mark, scored in zip(
                ("base", "curiosity"), ("", "+cur"), score_lists(lab, cell.spec, pair), strict=True
            ):
                own = {name: values[name, k][variant] for name, k in values if k in (0, design.top_n) and name != "ius"}
                frame = tables[f"users/{cell.name}{mark}"] = scored.frame.join(
                    pd.DataFrame(own, index=ranked.candidates.users)
                )
                labels = cell.labels() | {
                    "config": cell.name + mark,
                    "code": "",
                    "algorithm": cell.algorithm.label + mark,
                }
                rows["summary"].append(labels | scored.summary() | frame[list(own)].mean().to_dict())
            rows["tradeoff"] += [named | row for row in self._tradeoff(lab, cell, ranked.candidates, design.top_n)]
        tables |= {name: pd.DataFrame(found) for name, found in rows.items() if found}
        return tables | {"curves": model.frame(lab.ratings.users)} | _described(lab.ratings, model)

    def _measures(
        self, lab: Lab, ranked: _Rankings, variants: dict[str, Lists], cutoffs: list[int]
    ) -> dict[tuple[str, int], dict[str, Any]]:
        """By measure and cut-off (0 for none), each variant's value for each user."""
        assert lab.held_out
        users, held = ranked.candidates.users, lab.held_out.ratings
        relevant, probes, values = held.known.take(users), self._probes(lab).take(users), {}
        probed, ordered = (self._variants(lab, lists, _EVERY) for lists in (ranked.with_probes, ranked.held_out))
        for variant, lists in variants.items():
            listed, injected, tested = lists.items, probed[variant].items, ordered[variant].items
            hits, probe_hits, heights = (
                listed.found_in(relevant),
                injected.found_in(probes),
                self._model(lab).curiousness(lists),
            )
            for k in cutoffs:
                values["recall", k, variant] = measures.recall(listed, hits, lab.held_out.counts[users], k)
                values["probe_recall", k, variant] = measures.recall(injected, probe_hits, probes.lengths, k)
                values["dcc", k, variant] = measures.dcc(listed, heights, k)
                values["ius", k, variant] = np.array([measures.inter_user_similarity(listed, k)])
            ratings = held.matrix()[users[tested.owners], tested.values]
            values["tau", 0, variant] = measures.kendall_tau(tested.starts, -tested.places, ratings)
        return {(name, k): {variant: values[name, k, variant] for variant in variants} for name, k, _ in values}

    def _tradeoff(self, lab: Lab, cell: Cell, base: Lists, top_n: int) -> list[dict[str, Any]]:
        if not self.sweep:
            return []
        known, space = lab.ratings.known.take(base.users), lab.spaces.space(cell.spec)
        rerankers = {
            "curiosity": partial(by_gaps, base, self._model(lab).gaps(base), pool=self.pool),
            "surprise": partial(by_surprise, base, space, known, pool=self.pool),
        }
        swept = {by: sweep(lab, cell.spec, rerank, self.sweep, top_n) for by, rerank in rerankers.items()}
        return [{"by": by} | row for by, table in swept.items() for row in table.to_dict("records")]


def _rank(spaces: SpaceCache, cell: Cell, seed: int, request: Request, held: Ragged, probes: Ragged) -> _Rankings:
    algorithm, read = cell.algorithm.resolved(cell.spec)
    training, parts = Training(spaces, read, seed), []
    for part, scores in algorithm.scores(training, request):
        best, extra = top(training, part, scores), probes.take(part.users)
        extra = extra.keep(~extra.found_in(best.items))
        parts.append(
            (
                best,
                _by_score(part.users, scores, best.items, extra),
                _by_score(part.users, scores, held.take(part.users)),
            )
        )
    return _Rankings(*(Lists.joined(each) for each in zip(*parts, strict=True)))


def _by_score(users: np.ndarray, scores: np.ndarray, *groups: Ragged) -> Lists:
    """Ties go to the lower id, never to the probes."""
    rows, items = np.concatenate([g.owners for g in groups]), np.concatenate([g.values for g in groups])
    order = np.lexsort((items, -scores[rows, items], rows))
    return Lists(users, Ragged.from_owners(rows[order], items[order], len(users)))


def _compared(values: dict[tuple[str, int], dict[str, Any]]) -> list[dict[str, Any]]:
    """Each mean, with its paired differences from the base order and from the random one."""
    rows = []
    for (measure, k), by_variant in values.items():
        for variant, each in by_variant.items():
            row = {"measure": measure, "k": k, "variant": variant} | estimate(each).columns("value")
            for other in ("base", "random"):
                row |= estimate(each - by_variant[other]).columns(f"vs_{other}")
            rows.append(row)
    return rows


def _described(ratings: Ratings, model: CuriosityModel) -> Tables:
    """The data behind Figures 5 and 6."""
    paired, histograms = model.objective.topics.lengths > 1, []
    for kind, values in (("objective", model.objective.bits[paired]), ("personalised", model.past)):
        counts, edges = np.histogram(values, _HISTOGRAM_BINS)
        histograms.append(pd.DataFrame({"kind": kind, "from": edges[:-1], "to": edges[1:], "count": counts}))
    curves = model.frame(ratings.users)
    fitted = curves[curves.flag == ""].sort_values("prime", kind="stable")
    examples = fitted.iloc[np.unique((np.linspace(0.1, 0.9, 5) * len(fitted)).astype(int))] if len(fitted) else fitted
    bins = pd.DataFrame(model.histograms[examples.index], index=examples.index).add_prefix("bin_")
    counted = model.caveats()
    return {
        "stimuli": pd.concat(histograms),
        "example_curves": examples.join(bins),
        "counts": pd.DataFrame({"config": "all", "what": list(counted), "count": list(counted.values())}),
    }
