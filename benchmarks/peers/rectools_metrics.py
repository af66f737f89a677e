"""Prints RecTools' seconds for each metric, over the tables in a folder."""

import json
import sys
import timeit
from functools import partial

import pandas as pd
from rectools import metrics

train, test, lists, vectors = (
    pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("train", "test", "lists", "vectors")
)
hamming = metrics.PairwiseHammingDistanceCalculator(vectors.set_index("item_id") > 0)  # The only one that it has.
chosen = {
    "precision": metrics.Precision(10),
    "recall": metrics.Recall(10),
    "hit-rate": metrics.HitRate(10),
    "mrr": metrics.MRR(10),
    "map": metrics.MAP(10),
    "ndcg": metrics.NDCG(10, divide_by_achievable=True),
    "novelty": metrics.MeanInvUserFreq(10),
    "average-popularity": metrics.AvgRecPopularity(10),
    "diversity": metrics.IntraListDiversity(10, hamming),
    "coverage": metrics.CatalogCoverage(10, normalize=True),
}
groups = {name: {name: metric} for name, metric in chosen.items()} | {"together": chosen}
calculate = partial(
    metrics.calc_metrics, reco=lists, interactions=test, prev_interactions=train, catalog=vectors.item_id
)
seconds = {name: min(timeit.repeat(partial(calculate, group), number=1, repeat=3)) for name, group in groups.items()}
print(json.dumps(seconds))
