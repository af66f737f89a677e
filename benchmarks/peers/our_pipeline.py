"""From train.csv and test.csv to table.csv, with our own API."""

import pandas as pd

import surprise_cli

evaluator = surprise_cli.Evaluator("train.csv", held_out="test.csv")
chosen = ["precision", "recall", "hit-rate", "mrr", "map", "ndcg"]
rows = {}
for name in ("ease", "item-knn"):
    lists = evaluator.recommend(name)
    rows[name] = evaluator.evaluate(lists, chosen).drop(columns="user_id").mean()
pd.DataFrame(rows).T.to_csv("table.csv")
