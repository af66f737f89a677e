"""From files of ratings to a table of EASE and item-kNN with six accuracy metrics, each as a whole process."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks.harness import best_time, show
from surprise_cli.evaluation.limits import limits_of

SCRIPTS = Path(__file__).parent / "peers"
CONFIG = """
dataset: {ratings: train.csv}
split: {name: file, path: test.csv}
algorithm: [ease, item-knn]
metrics: [precision, recall, hit-rate, mrr, map, ndcg]
limits: greedy
bubble: false
"""


def run(bench):
    is_held = np.random.default_rng(0).random(len(bench.ratings)) < 0.2
    train = bench.saved("train.csv", bench.ratings[~is_held])
    test = bench.saved("test.csv", bench.ratings[is_held])
    (bench.folder / "pipeline.yaml").write_text(CONFIG)

    peers = {}
    for library, python in (("RecTools", bench.rectools), ("LensKit", sys.executable)):
        if not python:
            print(f"({library} is left out: it needs Python 3.13 or earlier)")
            continue
        peers[library], note = _script(bench, python, f"{library.lower()}_pipeline.py")
        show(library, peers[library], note=note)
    faster = min(peers.items(), key=lambda peer: peer[1], default=None)

    seconds, note = _script(bench, sys.executable, "our_pipeline.py")
    show("Evaluator.recommend and evaluate", seconds, faster, note)
    seconds, note = _best(
        lambda: bench.cold("evaluate", "pipeline.yaml"), bench.folder / "results/pipeline/summary.csv"
    )
    show("a config, empty cache", seconds, faster, note)
    show("the same, less its limits", seconds - _seconds_of_limits(train, test), faster)


def _script(bench, python, name):
    return _best(lambda: bench.process(python, SCRIPTS / name), bench.folder / "table.csv")


def _best(process, table):
    """The fastest of three runs. Each one's NDCG shows that all did the same job."""
    seconds, memory = min(process() for _ in range(3))
    ease, item_knn = pd.read_csv(table).ndcg
    return seconds, f"{memory}; NDCG {ease:.3f} and {item_knn:.3f}"


def _seconds_of_limits(train, test):
    """The peers have no such step. The distances do not count towards it, since item-kNN needs them too."""
    context = surprise_cli.Evaluator(train, held_out=test, limits="greedy").context
    known = context.ratings.known
    return best_time(lambda: limits_of(context.forgetful(), context.options.spec, known, np.full(len(known), 10), None))
