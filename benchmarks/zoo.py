"""Systems whose truth is known, for any log. `make bench TOPICS=zoo` prints what the verdict says of each."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from surprise_cli import Evaluator

LENGTH = 10
BUBBLE = "locked in", "narrow"
# For each of the zoo's systems, the answers that are true of it.
TRUTHS = {
    "random": ("not personalised",),
    "bestsellers": ("same for everyone",),
    "a neighbour each of ten known items": ("open",),
    "own held-out items": ("open",),
    "ease": BUBBLE,
    "als": BUBBLE,
    "ten neighbours of one known item": BUBBLE,
    "ease, locked into one cluster": ("locked in",),
    "six neighbours, then four random": BUBBLE,
    "three random, then seven locked": BUBBLE,
    "one random, six neighbours, three random": BUBBLE,
    "15% of users locked, the rest random": ("narrow",),
}


class Zoo:
    """A random fifth of a log is held out, and up to so many users get lists. Items are columns until `frame`."""

    def __init__(self, log, items=None, users=1000, seed=0):
        self.rng = np.random.default_rng(seed)
        pairs = log.drop_duplicates(["user_id", "item_id"])
        is_held = self.rng.random(len(pairs)) < 0.2
        self.train, self.held, self.items = pairs[~is_held], pairs[is_held], items
        rows, user_ids = pd.factorize(self.train.user_id, sort=True)
        columns, self.item_ids = pd.factorize(self.train.item_id, sort=True)
        self.everyone = sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
        listed = np.sort(self.rng.permutation(len(user_ids))[:users])
        self.user_ids = user_ids[listed]
        self.known = self.everyone[listed].toarray() > 0
        self.evaluator = Evaluator(self.train, items=items, limits="greedy")

    def frame(self, table):
        rows, places = np.nonzero(table >= 0)
        return pd.DataFrame(
            {"user_id": self.user_ids[rows], "item_id": self.item_ids[table[rows, places]], "rank": places + 1}
        )

    def top(self, scores, length=LENGTH):
        """Each user's best unknown items."""
        scores = np.where(self.known, -np.inf, scores)
        best = np.argpartition(-scores, length, axis=1)[:, :length]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)

    def random(self):
        return self.top(self.rng.random(self.known.shape))

    @cached_property
    def similarity(self):
        both = (self.everyone.T @ self.everyone).toarray()
        scale = np.sqrt(both.diagonal() + 10)
        return both / scale / scale[:, None]

    @cached_property
    def ease(self):
        gram = (self.everyone.T @ self.everyone).toarray()
        inverse = np.linalg.inv(gram + 500 * np.eye(len(gram), dtype=np.float32))
        return self.known @ (np.eye(len(gram), dtype=np.float32) - inverse / inverse.diagonal())

    def known_items(self):
        """Ten for each user, at random; they repeat only in a shorter history."""
        return np.array([np.resize(self.rng.permutation(np.flatnonzero(row)), LENGTH) for row in self.known])

    def neighbours_of_one(self):
        return self.top(self.similarity[self.known_items()[:, 0]])

    def neighbour_of_each(self):
        is_closed = self.known.copy()
        chosen = []
        for items in self.known_items().T:
            chosen.append(np.where(is_closed, -1, self.similarity[items]).argmax(axis=1))
            is_closed[np.arange(len(is_closed)), chosen[-1]] = True
        return np.column_stack(chosen)

    def locked_into(self, groups):
        """EASE's best within the group that the user knows most of. `groups` is items by groups."""
        favourite = (self.known @ groups.astype(np.float32)).argmax(axis=1)
        return self.top(self.ease + 100 * groups.T[favourite])

    @cached_property
    def locked(self):
        """Into one cluster, of a k-means that owes nothing to the package."""
        per_user, per_item = self.everyone.sum(axis=1), self.everyone.sum(axis=0)
        damped = self.everyone / np.sqrt(per_user + per_user.mean())[:, None] / np.sqrt(per_item + 10)
        _, strengths, right = randomized_svd(damped.tocsr(), 33, random_state=0)
        vectors = normalize((right.T * strengths)[:, 1:])
        clusters = KMeans(24, n_init=1, random_state=0).fit_predict(vectors, sample_weight=per_item)
        return self.locked_into(np.eye(24)[clusters])

    def recommended(self, algorithm):
        lists = self.evaluator.recommend(algorithm)
        return lists[lists.user_id.isin(self.user_ids)]

    def own_choices(self):
        held = self.held[self.held.user_id.isin(self.user_ids) & self.held.item_id.isin(self.item_ids)]
        shuffled = held.sample(frac=1, random_state=self.rng).groupby("user_id").head(LENGTH)
        return shuffled[["user_id", "item_id"]].assign(rank=shuffled.groupby("user_id").cumcount() + 1)

    def systems(self):
        near, locked, random = self.neighbours_of_one(), self.locked, self.random()
        tables = {
            "random": random,
            "bestsellers": self.top(np.broadcast_to(self.everyone.sum(axis=0), self.known.shape)),
            "a neighbour each of ten known items": self.neighbour_of_each(),
            "ease": self.top(self.ease),
            "ten neighbours of one known item": near,
            "ease, locked into one cluster": locked,
            "six neighbours, then four random": np.hstack([near[:, :6], random[:, :4]]),
            "three random, then seven locked": np.hstack([random[:, :3], locked[:, :7]]),
            "one random, six neighbours, three random": np.hstack([random[:, :1], near[:, :6], random[:, 1:4]]),
            "15% of users locked, the rest random": np.where(self.rng.random((len(locked), 1)) < 0.15, locked, random),
        }
        systems = {name: self.frame(table) for name, table in tables.items()}
        systems |= {"own held-out items": self.own_choices(), "als": self.recommended("als")}
        return {name: systems[name] for name in TRUTHS}

    @cached_property
    def genres(self):
        return self.items.set_index("item_id").genres.reindex(self.item_ids).str.get_dummies().to_numpy(np.float32)

    def locked_into_a_genre(self):
        return self.frame(self.locked_into(self.genres))

    def partly_locked(self, share):
        """Random items; but each place goes, with this chance, to one of the user's favourite genre."""
        favourites = self.top(
            self.rng.random(self.known.shape) + self.genres.T[(self.known @ self.genres).argmax(axis=1)]
        )
        return np.where(self.rng.random(favourites.shape) < share, favourites, self.random())


def thinned(log, events, seed=0):
    """So many of each user's items."""
    return log.drop_duplicates(["user_id", "item_id"]).sample(frac=1, random_state=seed).groupby("user_id").head(events)


def with_items_shuffled(log, seed=0):
    """Users stay as active and items as popular, but no taste is left."""
    return log.assign(item_id=np.random.default_rng(seed).permutation(log.item_id))


def planted(seed=0, users=1000, items=800, genres=20):
    """A log and its items. Each user likes a few genres, and items have a long tail of fame."""
    catalogue = np.random.default_rng(0)
    genre, fame = np.arange(items) % genres, catalogue.normal(0, 0.8, items)
    rng = np.random.default_rng([seed, 2])
    liking = rng.dirichlet(np.full(genres, 0.2), users)[:, genre] + 0.002
    order = np.argsort(-(fame + np.log(liking) + rng.gumbel(size=liking.shape)), axis=1)
    user, place = np.nonzero(np.arange(items) < rng.integers(15, 60, (users, 1)))
    log = pd.DataFrame({"user_id": user, "item_id": order[user, place]})
    return log, pd.DataFrame({"item_id": np.arange(items), "genres": [f"genre {number}" for number in genre]})


def real(folder, name):
    """The log and the items of `ml-100k`, `ml-1m` or `online-retail`."""
    folder = Path(folder, name)
    if name == "online-retail":
        return pd.read_parquet(folder / "purchases.parquet"), pd.read_csv(folder / "items.csv", dtype=str)
    if name == "ml-1m":
        log = pd.read_csv(folder / "ratings.dat", sep=":", usecols=[0, 2], names=["user_id", "item_id"])
        names = ["item_id", "title", "genres"]
        return log, pd.read_csv(folder / "movies.dat", sep="::", names=names, engine="python", encoding="latin-1")
    log = pd.read_csv(folder / "u.data", sep="\t", names=["user_id", "item_id", "rating", "timestamp"])
    films = pd.read_csv(folder / "u.item", sep="|", header=None, encoding="latin-1")
    genres = ["|".join(f"genre {number}" for number in np.flatnonzero(flags)) for flags in films.iloc[:, 5:].to_numpy()]
    return log, pd.DataFrame({"item_id": films[0], "title": films[1], "genres": genres})


def show(name, log, items):
    zoo = Zoo(log, items)
    systems = zoo.systems() | ({"ease, locked into one genre": zoo.locked_into_a_genre()} if "genres" in items else {})
    result = zoo.evaluator.score(systems)
    table = result.summary.query("not yardstick").set_index("system")
    table = table[["breadth", "locked_in", "content_breadth", "content_locked_in", "bubble_depth"]].round(2)
    print(name, table.assign(verdict=[each.headline for each in result.verdicts.values()]).to_string(), sep="\n")


def run(bench):
    show("planted", *planted())
    if folder := os.environ.get("SURPRISE_TEST_DATA"):
        for name in ("ml-100k", "ml-1m", "online-retail"):
            show(name, *real(folder, name))
