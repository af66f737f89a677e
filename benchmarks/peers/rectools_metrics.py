"""Prints RecTools' seconds for each metric, over the tables in a folder."""

import json
import sys
import timeit
from functools import partial

import pandas as pd
from rectools import metrics
from rectools.metrics.distances import PairwiseHammingDistanceCalculator

train, test, lists, vectors = (
    pd.read_parquet(f"{sys.argv[1]}/{name}.parquet") for name in ("train", "test", "lists", "vectors")
)
calculator = PairwiseHammingDistanceCalculator(vectors.set_index("item_id") > 0)
chosen = {
    "recall": metrics.Recall(10),
    "ndcg": metrics.NDCG(10, divide_by_achievable=True),
    "novelty": metrics.MeanInvUserFreq(10),
    "diversity": metrics.IntraListDiversity(10, calculator),
    "coverage": metrics.CatalogCoverage(10, normalize=True),
    "murakami": metrics.Serendipity(10),
}
groups = {name: {name: metric} for name, metric in chosen.items()} | {"together": chosen}
calculate = partial(
    metrics.calc_metrics, reco=lists, interactions=test, prev_interactions=train, catalog=vectors.item_id
)
print(
    json.dumps(
        {name: min(timeit.repeat(partial(calculate, group), number=1, repeat=3)) for name, group in groups.items()}
    )
)
