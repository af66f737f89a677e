"""From train.csv and test.csv to table.csv, with LensKit."""

import pandas as pd
from lenskit import batch, topn_pipeline
from lenskit.data import ItemListCollection, from_interactions_df
from lenskit.knn import EASEScorer, ItemKNNScorer
from lenskit.metrics import RunAnalysis, ranking

train = pd.read_csv("train.csv", usecols=["user_id", "item_id"], engine="pyarrow")
test = pd.read_csv("test.csv", usecols=["user_id", "item_id"], engine="pyarrow")
dataset = from_interactions_df(train)
held_out = ItemListCollection.from_df(test, "user_id")
scorers = {
    "ease": EASEScorer(regularization=500),
    "item-knn": ItemKNNScorer(feedback="implicit", save_nbrs=100, max_nbrs=100),
}
chosen = {
    "precision": ranking.Precision,
    "recall": ranking.Recall,
    "hit_rate": ranking.Hit,
    "mrr": ranking.RecipRank,
    "map": ranking.AveragePrecision,
    "ndcg": ranking.NDCG,
}
rows = {}
for name, scorer in scorers.items():
    pipeline = topn_pipeline(scorer)
    pipeline.train(dataset)
    lists = batch.recommend(pipeline, test.user_id.unique(), n=10, n_jobs=1)  # On two cores, a pool gains nothing.
    analysis = RunAnalysis()
    for label, metric in chosen.items():
        analysis.add_metric(metric(10), label)
    rows[name] = analysis.measure(lists, held_out).list_metrics().mean()
pd.DataFrame(rows).T.to_csv("table.csv")
