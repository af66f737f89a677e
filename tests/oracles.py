"""The definitions, written as plainly as they can be. Nothing here uses the package."""

from itertools import permutations

import numpy as np
from scipy.spatial import distance as scipy_distance
from scipy.special import rel_entr

DISTANCES = ["euclidean", "cosine", "jaccard", "kullback-leibler", "jensen-shannon", "aitchison"]


def smoothed(x):
    fill = 1 / (len(x) * (x.sum() + 1))
    return np.where(x > 0, x / x.sum() * (1 - fill * (x == 0).sum()), fill)


def distance(name, x, y):
    if name == "euclidean":
        return scipy_distance.euclidean(x, y)
    if name == "cosine":
        return scipy_distance.cosine(x, y) / 2
    if name == "jaccard":
        return 1 - np.minimum(x, y).sum() / np.maximum(x, y).sum()
    p, q = smoothed(x), smoothed(y)
    if name == "kullback-leibler":
        return rel_entr(p, q).sum()
    if name == "jensen-shannon":
        return rel_entr(p, (p + q) / 2).sum() + rel_entr(q, (p + q) / 2).sum()
    return np.std(np.log(p / q)) * np.sqrt(len(p))


def matrix(name, vectors):
    """[i, j] = dist(i, j)"""
    return np.array([[distance(name, x, y) for y in vectors] for x in vectors])


def surprise(d, known, sequence):
    return sum(min(d[item, j] for j in [*known, *sequence[:n]]) for n, item in enumerate(sequence))


def unknown(d, known):
    return [i for i in range(len(d)) if i not in set(known)]


def greedy(d, known, k, choose, pool=None):
    sequence = []
    for _ in range(k):
        left = [i for i in (unknown(d, known) if pool is None else pool) if i not in sequence]
        sequence.append(choose(left, key=lambda i: round(min(d[i, j] for j in [*known, *sequence]), 9)))
    return surprise(d, known, sequence)


def brute_force(d, known, k):
    totals = [surprise(d, known, sequence) for sequence in permutations(unknown(d, known), k)]
    return min(totals), max(totals)


def normalised(d, known, listed, pool=None):
    k = min(len(listed), len(unknown(d, known) if pool is None else pool))
    least, most = (greedy(d, known, k, choose, pool) for choose in (min, max))
    return float(np.clip((surprise(d, known, listed) - least) / (most - least), 0, 1)) if most > least else 1


def audience(known, shrink=10):
    """Cosine distances between the columns of a users-by-items array of flags, each with a dimension of its own."""
    vectors = np.hstack([known.T, np.sqrt(shrink) * np.eye(known.shape[1])])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return (1 - vectors @ vectors.T) / 2 * (1 - np.eye(len(vectors)))


def depth(d, histories, user, listed, seed=0):
    """`histories` is a dict of sets. Users with histories of one size fall in a random order."""
    lots = dict(zip(histories, np.random.default_rng(seed).random(len(histories)), strict=True))
    order = sorted(histories, key=lambda each: (len(histories[each]), lots[each]))
    place = order.index(user)
    signs = []
    for peer in order[max(place - 20, 0) : place] + order[place + 1 : place + 21]:
        for item in set(listed) - histories[peer]:
            gap = d[item, list(histories[peer])].min() - d[item, list(histories[user])].min()
            signs += [np.sign(gap) if abs(gap) > 1e-9 else 0] * list(listed).count(item)
    return np.mean(signs) if signs else np.nan


def homogeneity(lists):
    """Over every item of every list, and every other list."""
    return np.mean([item in other for own, other in permutations(lists, 2) for item in set(own)])


def concentration(vectors, weights=None):
    """Over every ordered pair of different items that have interests."""
    weights = np.ones(len(vectors)) if weights is None else weights
    placed = [(v / np.linalg.norm(v), w) for v, w in zip(vectors, weights, strict=False) if v.any()]
    pairs = [(v @ u, w * x) for (v, w), (u, x) in permutations(placed, 2)]
    return np.average([product for product, _ in pairs], weights=[w for _, w in pairs]) if pairs else np.nan


def breadth(listed, own):
    ratio = (1 + 9 * own) / (1 + 9 * listed)
    return min(ratio, (1 - listed) / (1 - own)) if own < min(listed, 0.95) else ratio
