"""From train.csv and test.csv to table.csv, with RecTools."""

import pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from rectools import metrics
from rectools.dataset import Dataset
from rectools.models import EASEModel, ImplicitItemKNNWrapperModel

train = pd.read_csv("train.csv", usecols=["user_id", "item_id"])
test = pd.read_csv("test.csv", usecols=["user_id", "item_id"])
dataset = Dataset.construct(train.assign(weight=1.0, datetime=0))
models = {
    "ease": EASEModel(regularization=500),
    "item-knn": ImplicitItemKNNWrapperModel(CosineRecommender(K=101)),  # An item is one of its own K.
}
chosen = {
    "precision": metrics.Precision(10),
    "recall": metrics.Recall(10),
    "hit_rate": metrics.HitRate(10),
    "mrr": metrics.MRR(10),
    "map": metrics.MAP(10),
    "ndcg": metrics.NDCG(10, divide_by_achievable=True),
}
rows = {}
for name, model in models.items():
    lists = model.fit(dataset).recommend(test.user_id.unique(), dataset, k=10, filter_viewed=True)
    rows[name] = metrics.calc_metrics(chosen, lists, test)
pd.DataFrame(rows).T.to_csv("table.csv")
