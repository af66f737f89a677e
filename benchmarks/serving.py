"""The time of one request, beside pyversity's MMR; and of re-ranking a whole file."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pyversity

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show


def _requests(items):
    """A history of 50 and 100 candidates each, with popular items drawn more often."""
    rng = np.random.default_rng(0)
    fame = 1 / (np.arange(items) + 50)
    drawn = [pd.unique(row)[:150] + 1 for row in rng.choice(items, (2000, 400), p=fame / fame.sum())]
    return [(ids[:50], ids[50:], np.sort(rng.random(100))[::-1].copy()) for ids in drawn]


def _texts(ids):
    return [f"sku-{each}" for each in ids]


def _reranker(ratings, items, vectors, spell=np.asarray, by="surprise"):
    lists = generated.lists(np.arange(1, 1001), np.arange(1, items + 1), 100)
    lists["score"] = 1 / lists["rank"]
    lists["item_id"] = spell(lists.item_id)
    held_out = lists.query("rank < 30").sample(frac=0.1, random_state=0)[["user_id", "item_id"]]
    evaluator = surprise_cli.Evaluator(
        ratings.assign(item_id=spell(ratings.item_id)), vectors=vectors and (spell(vectors[0]), vectors[1])
    )
    return evaluator.reranker(lists, by=by, held_out=held_out, weight=0.3, drop_unknown=True)


def _each(call, requests):
    for request in requests:
        call(*request)


def requests():
    """Seconds for a thousand requests, which are also milliseconds for one."""
    mmr = partial(pyversity.diversify, k=10, strategy="mmr", diversity=0.3)
    for users, items, count in ((6000, 4000, 1_000_000), (128_000, 500_000, 3_700_000)):
        ratings = generated.ratings(users, items, count)
        embeddings = generated.embeddings(items, 64)
        numbered = _requests(items)
        gathered = [(embeddings[listed - 1], scores.astype(np.float32)) for _, listed, scores in numbered]
        vectors = np.arange(1, items + 1), embeddings
        as_text = [(_texts(history), _texts(listed), scores) for history, listed, scores in numbered]
        cases = {
            "audience": (_reranker(ratings, items, None), numbered),
            "audience, by depth": (_reranker(ratings, items, None, by="depth"), numbered),
            "64 dimensions": (_reranker(ratings, items, vectors), numbered),
            "64 dimensions, text ids": (_reranker(ratings, items, vectors, _texts), as_text),
        }
        for space, (reranker, asked) in cases.items():
            ours = []
            theirs = []
            for _ in range(5):  # In turn, so that both meet the same machine.
                ours.append(best_time(partial(_each, reranker.one, asked), 1) / 2)
                theirs.append(best_time(partial(_each, mmr, gathered), 1) / 2)
            show(f"1,000 requests, {space}, {items:,} items", min(ours), ("pyversity's MMR", min(theirs)))


def batches(bench):
    sizes = [(943, 1682, 100_000), (6040, 3700, 1_000_000), (127_627, 494_108, 3_668_757)]
    for (users, items, count), by in product(sizes, ("surprise", "curiosity")):
        lists = generated.lists(np.arange(1, users + 1), np.arange(1, items + 1), 100)
        tables = {
            "ratings": generated.ratings(users, items, count),
            "lists": lists.assign(score=(1 / lists["rank"]).round(6)),
            "items": generated.topics(items, max(items // 100, 20)),
        }
        show(f"rerank by {by}, {users:,} users, API", best_time(partial(surprise_cli.rerank, by=by, **tables), 2))
        files = []
        for name, table in tables.items():
            files += [f"--{name}", bench.saved(f"{name}.csv", table)]
        seconds, memory = bench.cold("rerank", *files, "--by", by, "--out", "reranked.csv")
        show(f"rerank by {by}, {users:,} users, CLI, with its measures", seconds, note=memory)


def run(bench):
    requests()
    batches(bench)
