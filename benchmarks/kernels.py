"""What `core/simd.py` and `space/logarithms.py` gain over the same loops in plain Numba, on one thread."""

import numpy as np
from numba import njit

from benchmarks.harness import best_time, show
from surprise_cli.core.simd import WIDTH
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders import rating_knn
from surprise_cli.space import dense

NEIGHBOURS = 50


@njit(error_model="numpy")
def _plain_interpolate(ranks, weights, starts, rows, residuals, out):
    lanes = ranks.shape[1]
    cut = np.empty(lanes, np.int16)
    trial = np.empty(lanes, np.int16)
    below = np.empty(lanes, np.int16)
    total = np.empty(lanes, np.float32)
    weighted = np.empty(lanes, np.float32)
    for u in range(len(out)):
        history = range(np.uint64(starts[u]), np.uint64(starts[u + 1]))
        cut[:] = len(ranks)
        if starts[u + 1] - starts[u] > NEIGHBOURS:
            cut[:] = 0
            for bit in range(int(np.log2(len(ranks))), -1, -1):
                for c in range(lanes):
                    trial[c] = cut[c] + (1 << bit)
                    below[c] = 0
                for n in history:
                    row = ranks[rows[n]]
                    for c in range(lanes):
                        below[c] += row[c] < trial[c]
                for c in range(lanes):
                    cut[c] = trial[c] if below[c] <= NEIGHBOURS else cut[c]
        total[:] = 0
        weighted[:] = 0
        for n in history:
            row = ranks[rows[n]]
            row_weights = weights[rows[n]]
            residual = residuals[n]
            for c in range(lanes):
                weight = row_weights[c] * np.float32(row[c] < cut[c])
                total[c] += weight
                weighted[c] += weight * residual
        for c in range(lanes):
            out[u, c] = weighted[c] / total[c]


def _knn(bench):
    known = bench.spaces.dataset.ratings.known
    rng = np.random.default_rng(0)
    candidates = 512
    distances = rng.random((candidates, bench.spaces.size), np.float32)
    histories = known.starts, known.values.astype(np.uint32), rng.standard_normal(len(known.values), np.float32)

    def tiles(lanes):
        parts = np.split(distances, candidates // lanes)
        return [(part.argsort(kind="stable").argsort().T.astype(np.int16, order="C"), part.T.copy()) for part in parts]

    scores = np.empty((len(known), candidates), np.float32)
    ours = [
        (rating_knn._nearness_ranks(part), rating_knn._weights(1 - part, part + 2, True, 0))
        for part in np.split(distances, candidates // WIDTH)
    ]

    def with_lanes():
        for number, tile in enumerate(ours):
            found = rating_knn._interpolated(*tile, Ragged(*histories[:2]), histories[2], NEIGHBOURS, np.zeros(WIDTH))
            scores[:, number * WIDTH : (number + 1) * WIDTH] = found

    seconds = best_time(with_lanes)
    times = []
    for lanes in (64, 128, 256, 512):  # Plain loops get the width that suits them best.
        out = np.empty((len(known), lanes), np.float32)
        laid_out = tiles(lanes)

        def plain(laid_out=laid_out, out=out):
            for tile in laid_out:
                _plain_interpolate(*tile, *histories, out)

        times.append(best_time(plain))
        np.testing.assert_allclose(out, scores[:, -lanes:], atol=1e-4)
    show(f"kNN, {candidates} candidates for every user", seconds, ("plain loops", min(times)))


@njit(error_model="numpy", fastmath=True)
def _plain_mixtures(known, features, out):
    for a in range(len(known)):
        for f in range(len(features)):
            value = known[a, f]
            for i in range(out.shape[1]):
                mixed = value + features[f, i]
                out[a, i] += mixed * np.log(mixed)


def _numpy_mixtures(known, features, out):
    for a, vector in enumerate(known):
        mixed = vector[:, None] + features
        out[a] += np.einsum("fi,fi->i", mixed, np.log(mixed))


def _logarithms():
    for dtype in (np.float32, np.float64):
        known, features = np.random.default_rng(0).random((2, 256, 256), dtype) + dtype(0.01)

        def timed(loop, known=known, features=features):
            return best_time(lambda: loop(known, features, np.zeros_like(known)), 5)

        peers = {"Numba's log": timed(_plain_mixtures), "NumPy's log": timed(_numpy_mixtures)}
        seconds = timed(dense._add_mixtures)
        for peer in peers.items():
            show(f"Jensen-Shannon tile, {dtype.__name__}", seconds, peer)


def run(bench):
    _knn(bench)
    _logarithms()
