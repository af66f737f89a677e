"""`rerank`: reorder anyone's candidates for curiosity or for surprise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Unpack

import pandas as pd

from surprise_cli.api.setting import Options, Setting, announce
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.settings import validate
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import Lists
from surprise_cli.io.lists import ListSource
from surprise_cli.io.tables import Source
from surprise_cli.rerankers.curiosity.model import CuriosityModel
from surprise_cli.rerankers.curiosity.reranking import POOL, by_gaps, by_surprise
from surprise_cli.studies import tradeoff
from surprise_cli.studies.algorithms import Reranked
from surprise_cli.studies.lab import Lab


@dataclass(frozen=True)
class Reranking:
    lists: pd.DataFrame
    """`user_id, item_id, rank, score`, where the score only repeats the new order."""
    sweep: pd.DataFrame | None
    """Accuracy and normalised surprise at each of several weights, if asked for."""
    left_out: dict[str, int]
    _curves: Callable[[], pd.DataFrame] | None = field(repr=False)

    def curves(self) -> pd.DataFrame:
        """Each user's curve, prime, sweet spot and flag."""
        if self._curves is None:
            raise ConfigError("Only re-ranking by curiosity fits curves.")
        return self._curves()


def rerank(
    ratings: Source,
    lists: ListSource,
    *,
    by: Literal["curiosity", "surprise"],
    weight: float = 0.5,
    pool: int = POOL,
    top_n: int | None = None,
    forgetting: float = 0.02,
    counts: str | Mapping[str, Any] = "catalogue",
    untimed: Literal["refuse", "shuffle"] = "refuse",
    sweep: bool = False,
    held_out: Source | None = None,
    system: str | None = None,
    drop_unknown: bool = False,
    **options: Unpack[Options],
) -> Reranking:
    """Re-rank the first `pool` items of each list. A `weight` of 0 changes nothing, and 1 ignores the base order.

    The list of a user with no history stays as it is. A `sweep` judges the best `top_n` (or 10) against `held_out`.
    """
    model_settings = {"forgetting": forgetting, "counts": counts, "untimed": untimed}
    how = validate(Reranked, {"by": by, "weight": weight, "pool": pool} | model_settings)
    setting = Setting.of(ratings, options)
    file, read = setting.one_system(lists, system), setting.read
    read = replace(read, ratings=read.ratings.among(read.ratings.users.union(file.users)))
    curves: Callable[[], pd.DataFrame] | None = None
    at: Callable[[float], Lists]
    with setting.lab(held_out, read) as (lab, unusable):
        # Curiosity needs no vectors, so its catalogue is every item that either file names.
        dataset = lab.spaces.dataset if by == "surprise" else read.over(read.catalogue.union(read.items.ids))
        base, unmatched = file.match(dataset.ratings, drop_unknown, cold=True)
        base = replace(base, scores=None)
        del file
        counted = {
            "repeated_ratings": read.ratings.repeats,
            "listed_items_outside_catalogue": unmatched["listed_items_outside_catalogue"],
            "lists_unchanged_for_lack_of_history": unmatched["listed_users_without_history"],
        }
        if by == "surprise":
            space, known = lab.spaces.space(setting.spec), dataset.ratings.known.take(base.users)
            at = partial(by_surprise, base, space, known, pool=how.pool)
            counted["ratings_outside_catalogue"] = unusable["ratings_outside_catalogue"]
        else:
            model = CuriosityModel.of(dataset, how, lab.seed, setting.store)
            at = partial(by_gaps, base, model.gaps(base), pool=how.pool)
            curves = partial(model.frame, dataset.ratings.users)
            counted["rated_items_not_in_the_items_file"] = int((read.items.ids.find(read.catalogue) < 0).sum())
            counted |= model.caveats()
        swept = _sweep(setting, lab, dataset.catalogue, base, at, top_n or 10) if sweep else None
        result = at(how.weight).top(top_n)
    del base, at  # The table of ids that follows is the largest thing here.
    return Reranking(result.frame(dataset.ratings.users, dataset.catalogue), swept, announce(counted), curves)


def _sweep(
    setting: Setting, lab: Lab, catalogue: Ids, base: Lists, at: Callable[[float], Lists], top_n: int
) -> pd.DataFrame:
    if lab.held_out is None and base.items.lengths.max() <= top_n:
        raise ConfigError(f"A sweep needs held-out ratings, or lists longer than the top {top_n} that it judges.")
    measurable = lab.ratings.items.find(catalogue)
    announce({"listed_items_that_the_sweep_cannot_measure": int((measurable[base.items.values] < 0).sum())})

    def in_space(weight: float) -> Lists:
        moved = at(weight).translated(items=measurable)
        return moved.keep(moved.items.values >= 0)

    return tradeoff.sweep(lab, setting.spec, in_space, tradeoff.WEIGHTS, top_n)
