"""Records what RecTools makes of the tables in this folder: its metrics for each user, and its lists.

RecTools installs on no Python past 3.13. Run this here, with one that has benchmarks/peers/rectools.txt installed.
"""

import re
from pathlib import Path

import pandas as pd
from rectools import metrics
from rectools.dataset import Dataset
from rectools.models import EASEModel

train, test, lists, vectors = (pd.read_csv(f"{name}.csv") for name in ("train", "test", "lists", "vectors"))
k = int(lists["rank"].max())
hamming = metrics.PairwiseHammingDistanceCalculator(vectors.set_index("item_id"))
values = {
    "precision": metrics.Precision(k).calc_per_user(lists, test),
    "recall": metrics.Recall(k).calc_per_user(lists, test),
    "hit-rate": metrics.HitRate(k).calc_per_user(lists, test),
    "mrr": metrics.MRR(k).calc_per_user(lists, test),
    "map": metrics.MAP(k).calc_per_user(lists, test),
    "ndcg": metrics.NDCG(k, divide_by_achievable=True).calc_per_user(lists, test),
    "novelty": metrics.MeanInvUserFreq(k).calc_per_user(lists, train),
    "average-popularity": metrics.AvgRecPopularity(k).calc_per_user(lists, train),
    "diversity": metrics.IntraListDiversity(k, hamming).calc_per_user(lists),
    "coverage": metrics.CatalogCoverage(k, normalize=True).calc(lists, vectors.item_id),
    "serendipity": metrics.Serendipity(k).calc_per_user(lists, test, train, vectors.item_id),
}
pd.DataFrame(values).to_csv("metrics.csv", index_label="user_id")

dataset = Dataset.construct(train.assign(weight=1, datetime=0))
model = EASEModel(regularization=20).fit(dataset)
users = sorted(set(train.user_id))
model.recommend(users, dataset, k, filter_viewed=True).to_csv("ease.csv", index=False)
# RecTools ranks by x B', where Steck (2019) has x B. Transposed beforehand, its weights give the paper's scores.
model.weight = model.weight.T.copy()
model.recommend(users, dataset, k, filter_viewed=True).to_csv("ease_transposed.csv", index=False)

# The manual's recipe, which reads ratings.csv and writes rectools.csv.
manual = Path("../../../docs/libraries.md").read_text()
exec(re.search(r"# RecTools\n.*?```python\n(.*?)```", manual, re.DOTALL)[1], {})
