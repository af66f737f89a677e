"""Seeded worlds in which the truth is planted, to measure how often intervals and alarms are right."""

import numpy as np
import pandas as pd

import surprise_cli
from surprise_cli.evaluation.inputs import read_one_system
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.metrics.bubble_depth import BubbleDepth

START = 1_704_067_200
MONTH = 31 * 86_400
LENGTH = 10


class World:
    """Items are points, with a long tail of fame. Each user has a taste, a breadth, and a history of their own size."""

    def __init__(self, seed, users=362, items=400):
        catalogue = np.random.default_rng(0)
        self.points = catalogue.normal(size=(items, 6))
        self.fame = catalogue.normal(0, 1, items)
        self.rng = np.random.default_rng([seed, 1])
        tastes = self.rng.normal(size=(users, 6))
        breadth = self.rng.lognormal(0.5, 0.5, (users, 1))
        gaps = ((tastes[:, None] - self.points) ** 2).sum(axis=2)
        appeal = self.fame - gaps / (2 * breadth) + self.rng.gumbel(size=gaps.shape)
        sizes = np.clip(self.rng.lognormal(2.8, 0.7, (users, 1)), 3, items // 3)
        self.known = (-appeal).argsort(axis=1).argsort(axis=1) < sizes
        distances = np.linalg.norm(self.points[:, None] - self.points, axis=2)
        self.surprise = np.array([distances[row].min(axis=0) for row in self.known])

    def evaluator(self, model="vectors"):
        user, item = np.nonzero(self.known)
        ratings = pd.DataFrame({"user_id": user, "item_id": item, "timestamp": START - 1 - item})
        if model == "audience":
            return surprise_cli.Evaluator(ratings, limits="greedy")
        vectors = np.arange(len(self.points)), self.points
        return surprise_cli.Evaluator(ratings, vectors=vectors, distance="euclidean", limits="greedy")

    def lists(self, near=0.0, famous=0.0, cautious=0.0):
        """Random lists, but that each place goes, with these chances, to an item near home or to a famous one.

        `cautious` keeps the rest out of that share of the catalogue which lies furthest from everyone.
        """
        users = len(self.known)
        lots = self.rng.random((users, LENGTH))
        remoteness = np.linalg.norm(self.points, axis=1)
        is_remote = remoteness > np.quantile(remoteness, 1 - cautious)
        keys = {
            "near": self.surprise + self.rng.normal(0, 0.2, self.known.shape),
            "famous": np.tile(-self.fame, (users, 1)),
            "random": self.rng.random(self.known.shape) + is_remote,
        }
        kinds = np.select([lots < near, lots < near + famous], [0, 1], 2)
        open_keys = np.where(self.known, np.inf, np.array(list(keys.values())))
        everyone = np.arange(users)
        chosen = np.empty((users, LENGTH), int)
        for place in range(LENGTH):
            chosen[:, place] = open_keys[kinds[:, place], everyone].argmin(axis=1)
            open_keys[:, everyone, chosen[:, place]] = np.inf
        return pd.DataFrame({"user_id": everyone.repeat(LENGTH), "item_id": chosen.ravel()})


def depth(seed, model="vectors", **recipe):
    """The mean bubble depth in a new world, with its interval."""
    world = World(seed)
    return _depth_of(world.evaluator(model), world.lists(**recipe))


def depth_among_genres(seed, tightness, users=362, items=400, genres=8):
    """The same in the default space, where users favour a genre and each place goes to it with this chance."""
    rng = np.random.default_rng(seed)
    is_favoured = np.arange(items) % genres == rng.integers(genres, size=(users, 1))
    appeal = 2.5 * is_favoured + rng.gumbel(size=is_favoured.shape)
    known = (-appeal).argsort(axis=1).argsort(axis=1) < rng.integers(10, 40, (users, 1))
    lots = np.where(known, np.inf, rng.random(known.shape))
    favourites = np.where(is_favoured, lots, np.inf).argsort(axis=1)[:, :LENGTH]
    others = np.where(known, np.inf, rng.random(known.shape)).argsort(axis=1)[:, :LENGTH]
    listed = np.where(rng.random(others.shape) < tightness, favourites, others)
    user, item = np.nonzero(known)
    evaluator = surprise_cli.Evaluator(pd.DataFrame({"user_id": user, "item_id": item}), limits="greedy")
    return _depth_of(evaluator, (np.arange(users), listed))


def _depth_of(evaluator, lists):
    context = evaluator.context
    matched = read_one_system(context, lists).match(context.ratings, drop_unknown=True)
    return measure(context, matched.lists, Plan(context.options.spec, (BubbleDepth(),))).estimate("bubble_depth")


def drift(seed, recipes, in_common=1.0, users=362):
    """The result of `drift` over a month for each recipe. So large a share of the users is in both of two months."""
    own = round(users * (1 - in_common))
    world = World(seed, users + own)
    months = []
    for month, recipe in enumerate(recipes):
        lists = world.lists(**recipe).assign(timestamp=START + month * MONTH)
        first = own if month % 2 else 0
        months.append(lists[lists.user_id.between(first, first + users - 1)])
    return world.evaluator().drift(pd.concat(months), max_drop=0)
