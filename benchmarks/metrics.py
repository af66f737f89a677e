"""Each metric alone beside RecTools', from DataFrames to a value for every user."""

from functools import partial

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show

ACCURACY = ["precision", "recall", "hit-rate", "mrr", "map", "ndcg"]
IN_RECTOOLS = [*ACCURACY, "novelty", "average-popularity", "diversity", "coverage"]
OTHERS = ["gini", "long-tail-share"]


def run(bench):
    is_held = np.random.default_rng(0).random(len(bench.ratings)) < 0.2
    pairs = bench.ratings[["user_id", "item_id"]]
    items = np.unique(pairs.item_id[~is_held])
    tables = {
        "train": pairs[~is_held],
        "test": pairs[is_held],
        "lists": generated.lists(pairs.user_id.unique(), items, 10),
    }
    vectors = pd.DataFrame(generated.embeddings(len(items), 64)).add_prefix("v").assign(item_id=items)
    bench.saved("vectors.csv", vectors)
    for times in (1, 10):
        copies = {name: generated.copies(table, times) for name, table in tables.items()}
        for name, table in copies.items():
            bench.saved(f"{name}.csv", table)
        _compare(bench.peer(bench.rectools, "rectools_metrics.py", bench.folder) or {}, vectors=vectors, **copies)


def _compare(rectools, train, test, lists, vectors):
    users = f"{lists.user_id.nunique():,} users"
    fit = partial(surprise_cli.Evaluator, train, held_out=test, vectors=vectors)
    show(f"make an Evaluator, {users}", best_time(fit))
    evaluator = fit()
    groups = {name: [name] for name in IN_RECTOOLS + OTHERS} | {"together": IN_RECTOOLS}
    for name, metrics in groups.items():
        # One call is given only the tables that its metrics read, as RecTools reads only those.
        given = {"held_out": test} if set(metrics) & set(ACCURACY) else {}
        given |= {"vectors": vectors} if "diversity" in metrics else {}
        peer = ("RecTools", rectools[name]) if name in rectools else None
        show(f"{name}, on an Evaluator, {users}", best_time(partial(evaluator.evaluate, lists, metrics)), peer)
        show(
            f"{name}, in one call, {users}",
            best_time(partial(surprise_cli.evaluate, train, lists, metrics, **given)),
            peer,
        )
