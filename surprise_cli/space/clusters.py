"""Points sorted into small clusters by k-means, and the clusters into regions of near ones."""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.seeds import generator
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import offsets, run_starts

# More clusters rule out more pairs, and cost more to check against.
_CLUSTERS_BY_ROOT_OF_POINTS = 5
_MOST_CLUSTER_POINTS = 512
_REGION_POINTS = 4096
_SAMPLED_A_CLUSTER = 32
_ROUNDS = 4


class Region(NamedTuple):
    """Cluster c holds items[starts[c]:starts[c + 1]]."""

    items: np.ndarray
    starts: np.ndarray
    centres: np.ndarray


def regions(points: np.ndarray, label: str) -> list[Region]:
    """Every point is in one cluster of one region."""
    count = min(int(_CLUSTERS_BY_ROOT_OF_POINTS * len(points) ** 0.5), len(points) // 32 + 1)
    centres, cluster_of = _k_means(points, count, label)
    _, district_of = _k_means(centres, len(points) // _REGION_POINTS + 1, label)
    items = np.lexsort((cluster_of, district_of[cluster_of])).astype(np.int32)
    cluster_of = cluster_of[items]

    # A crowd of copies would make one huge cluster, so it is cut into several with the same centre.
    is_first = run_starts(cluster_of)
    places = np.arange(len(items)) - np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
    firsts = np.flatnonzero(places % _MOST_CLUSTER_POINTS == 0)
    sizes = np.diff(firsts, append=len(items))

    found = []
    edges = [*np.flatnonzero(run_starts(firsts // _REGION_POINTS)), len(firsts)]
    for first, stop in itertools.pairwise(edges):
        starts = offsets(sizes[first:stop])
        members = items[firsts[first] : firsts[first] + starts[-1]]
        found.append(Region(members, starts, centres[cluster_of[firsts[first:stop]]]))
    return found


def _k_means(points: np.ndarray, count: int, label: str) -> tuple[np.ndarray, np.ndarray]:
    """Centres, from a few of Lloyd's rounds on a sample; and each point's nearest."""
    sample = points[generator(0, "clusters").permutation(len(points))[: _SAMPLED_A_CLUSTER * count]]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        nearest = _nearest_centres(sample, centres, label)
        entries = np.ones(len(sample), np.float32), (nearest, np.arange(len(sample)))
        members = sp.csr_array(entries, (count, len(sample)))
        sizes = np.bincount(nearest, minlength=count)[:, None]
        np.divide(members @ sample, sizes, out=centres, where=sizes > 0)
    return centres, _nearest_centres(points, centres, label)


def _nearest_centres(points: np.ndarray, centres: np.ndarray, label: str) -> np.ndarray:
    half_lengths = np.square(centres).sum(axis=1) / 2

    def nearest(part: slice) -> np.ndarray:
        closeness = points[part] @ centres.T
        closeness -= half_lengths
        return closeness.argmax(axis=1)

    return np.concatenate(parallel_map(nearest, blocks(len(points), 256), f"clusters for {label}"))
