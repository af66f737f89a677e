"""The companion metrics beside RecTools', each from DataFrames to a value for every user."""

from functools import partial

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show

METRICS = ["recall", "ndcg", "novelty", "diversity", "coverage", "murakami"]
OTHERS = ["ge", "adamopoulos", "zhang", "kaminskas", "kaminskas-npmi"]


def run(bench):
    held = np.random.default_rng(0).random(len(bench.ratings)) < 0.2
    items = np.sort(bench.ratings.item_id.unique())
    tables = {
        "train": bench.ratings[~held],
        "test": bench.ratings[held],
        "lists": generated.lists(bench.ratings.user_id.unique(), items, 10),
    }
    vectors = pd.DataFrame(generated.embeddings(len(items), 64)).add_prefix("v").assign(item_id=items)
    bench.saved("vectors.parquet", vectors)
    for times in (1, 10):
        train, test, lists = (generated.copies(table, times) for table in tables.values())
        for name, table in zip(tables, (train, test, lists), strict=True):
            bench.saved(f"{name}.parquet", table)
        peer, users = (
            bench.peer("RECTOOLS_PYTHON", "rectools_metrics.py", bench.folder),
            f"{lists.user_id.nunique():,} users",
        )
        measure = partial(surprise_cli.evaluate, train, lists, held_out=test, vectors=vectors)
        show(f"read and index the tables, {users}", best_time(partial(measure, metrics=[])))
        for name in METRICS + OTHERS:
            metric = {"name": name, "relevance": "held-out"} if name == "murakami" else name
            against = ("RecTools", peer[name]) if peer and name in peer else None
            show(f"{name}, {users}", best_time(partial(measure, metrics=[metric])), against)
        show(
            f"the first six together, {users}",
            best_time(partial(measure, metrics=[*METRICS[:5], {"name": "murakami", "relevance": "held-out"}])),
            peer and ("RecTools", peer["together"]),
        )
