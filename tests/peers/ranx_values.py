"""Run in a folder of tables. Writes ranx's metrics for each user who has held-out items."""

import pandas as pd
from ranx import Qrels, Run, evaluate

test, lists = (pd.read_csv(f"{name}.csv", dtype={"user_id": str, "item_id": str}) for name in ("test", "lists"))
k = lists["rank"].max()
qrels = Qrels({user: dict.fromkeys(own.item_id, 1) for user, own in test.groupby("user_id")})
run = Run({user: dict(zip(own.item_id, 1 / own["rank"], strict=True)) for user, own in lists.groupby("user_id")})
names = {f"{name.replace('-', '_')}@{k}": name for name in ("precision", "recall", "hit-rate", "mrr", "map", "ndcg")}
run = run.make_comparable(qrels)
evaluate(qrels, run, list(names))
pd.DataFrame(run.scores).rename(columns=names).to_csv("ranx.csv", index_label="user_id")
