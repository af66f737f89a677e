"""Accuracy against normalised surprise, as the weight of a re-ranker rises."""

from collections.abc import Callable, Sequence

import pandas as pd

from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.metrics.accuracy import Ndcg, Recall
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import score_lists

WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


def sweep(
    lab: Lab, spec: SpaceSpec, rerank: Callable[[float], Lists], weights: Sequence[float], top_n: int
) -> pd.DataFrame:
    """A row for each weight. Without held-out ratings, `kept`, the share of the base list that stays, stands alone."""

    def best(weight: float) -> Lists:
        lists = rerank(weight).top(top_n)
        return lists.where(lab.ratings.known.lengths[lists.users] > 0)

    base, metrics = best(0), (Recall(), Ndcg()) if lab.held_out else ()
    rows = []
    for weight, scored in zip(weights, score_lists(lab, spec, [best(w) for w in weights], metrics), strict=True):
        row = {"weight": weight, "top_n": top_n, "limits": lab.limits.name} | estimate(scored.by_user()).columns(
            "normalised_surprise"
        )
        for metric in metrics:
            row |= estimate(scored.by_user(metric.column)).columns(metric.column)
        rows.append(row | {"kept": scored.lists.items.found_in(base.items).mean()})
    return pd.DataFrame(rows)
