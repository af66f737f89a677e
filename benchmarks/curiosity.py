"""Training the recommenders of Abbas & Niu (2019), and fitting curves."""

import importlib.util
import os
import time
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy import stats

from benchmarks.harness import best_time, show
from surprise_cli.data.preparation import prepare
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.splits import RandomSplit
from surprise_cli.metrics.accuracy import Ndcg
from surprise_cli.metrics.context import MetricContext
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.rerankers.curiosity.curves import fit_curves
from surprise_cli.space.cache import SpaceCache


def _training(bench):
    split = prepare(bench.spaces.dataset, {"ratings"}, RandomSplit(), seed=7)
    for name, ratings in (("train", split.dataset.ratings), ("test", split.held_out.ratings)):
        sp.save_npz(bench.folder / f"{name}.npz", sp.csr_matrix(ratings.matrix(binary=True).toarray()))
    peer, spaces = (
        bench.peer(os.environ.get("LIGHTFM_PYTHON"), "lightfm_training.py", bench.folder) or {},
        SpaceCache(split.dataset),
    )
    ALGORITHMS.parse({"name": "bpr", "epochs": 1}).fit(Training(spaces, None, 7))  # Compiles.
    for name in ["bpr", "warp", *["mult-vae"] * bool(importlib.util.find_spec("torch"))]:
        start = time.process_time()
        make_lists = ALGORITHMS.parse(name).list_maker(Training(spaces, None, 7))
        lists = make_lists(Request(np.arange(len(split.held_out.counts)), 10))
        seconds, ndcg = (
            time.process_time() - start,
            np.nanmean(Ndcg().evaluate(MetricContext(spaces, None, lists, split.held_out))),
        )
        against = (f"LightFM (NDCG {peer[name][1]:.3f})", peer[name][0]) if name in peer else None
        show(f"{name}, CPU seconds", seconds, against, f"NDCG@10 {ndcg:.3f}")


def _curves():
    rng = np.random.default_rng(0)
    lengths = rng.integers(10, 200, 6000)
    history = Ragged.of(lengths, np.zeros(lengths.sum()))
    stimuli = rng.beta(*np.repeat(rng.uniform(1, 8, (2, len(lengths))), lengths, axis=1))
    with np.errstate(all="ignore"):
        scipy = (
            best_time(lambda: [stats.beta.fit(part) for part in np.split(stimuli, history.starts[1:])[:100]], 1) * 60
        )
    show("fit 6,000 curves", best_time(partial(fit_curves, history, stimuli)), ("scipy.stats.beta.fit", scipy))


def run(bench):
    _training(bench)
    _curves()
