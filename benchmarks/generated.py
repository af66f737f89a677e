"""Data of a given shape, with long tails of users and of items."""

import numpy as np
import pandas as pd

from surprise_cli.datasets.synthetic import generate
from surprise_cli.io.writing import write_table


def frame(users, items, **columns):
    return pd.DataFrame({"user_id": users, "item_id": items} | columns, copy=False)


def ratings(users, items, count, seed=0, tail=1.0):
    """Exactly `count` distinct ratings over a year, with every user and item among them."""
    rng = np.random.default_rng(seed)
    activity, fame = rng.lognormal(0, 1.1, users), (np.arange(items) + 50.0) ** -tail
    cover = np.arange(max(users, items))
    needed = pairs = np.unique(cover % users * items + cover % items)
    while len(pairs) < count:
        more = int(1.3 * (count - len(pairs))) + 1000
        drawn = np.repeat(np.arange(users), rng.multinomial(more, activity / activity.sum())) * items
        drawn += rng.permutation(np.repeat(np.arange(items), rng.multinomial(more, fame / fame.sum())))
        pairs = np.sort(np.concatenate([pairs, drawn]))
        pairs = pairs[np.append(True, np.diff(pairs) > 0)]
    lots = rng.random(len(pairs))
    lots[np.searchsorted(pairs, needed)] = 0
    pairs = pairs[lots <= np.partition(lots, count - 1)[count - 1]]
    times = 1_704_067_200 + rng.integers(0, 365 * 86_400, len(pairs))
    return frame(pairs // items + 1, pairs % items + 1, rating=rng.integers(1, 6, len(pairs)), timestamp=times)


def lists(users, items, length, seed=0):
    """Distinct items for each of these users, out of these items."""
    rng = np.random.default_rng(seed)
    steps = rng.integers(1, len(items) // length + 1, (len(users), length)).cumsum(axis=1)
    chosen = np.asarray(items)[(steps + rng.integers(len(items), size=(len(users), 1))) % len(items)]
    return frame(np.repeat(users, length), chosen.ravel(), rank=np.tile(np.arange(1, length + 1), len(users)))


def copies(table, times):
    """The same rows for `times` as many users."""
    return pd.concat([table.assign(user_id=table.user_id + n * 1_000_000) for n in range(times)], ignore_index=True)


def topics(items, count, seed=0):
    rng = np.random.default_rng(seed)
    drawn = (rng.zipf(1.3, (items, 6)) % count).tolist()
    return pd.DataFrame(
        {
            "item_id": np.arange(1, items + 1),
            "genres": ["|".join(f"t{t}" for t in row[: 2 + n % 5]) for n, row in enumerate(drawn)],
        }
    )


def embeddings(items, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((max(items // 200, 2), dimensions), np.float32)
    return centres[rng.integers(len(centres), size=items)] + rng.standard_normal((items, dimensions), np.float32) / 2


def write_like_movielens(folder):
    folder.mkdir(parents=True)
    catalogue = generate(users=1, items=3700)[1]
    for name, table in (
        ("ratings", ratings(6040, 3700, 1_000_000)),
        ("movie_descriptions", catalogue[["item_id", "description"]]),
    ):
        (folder / f"{name}.dat").write_text(table.to_csv(sep="\t", header=False, index=False).replace("\t", "::"))
    write_table(catalogue[["item_id", "title", "genres"]], folder / "movies.dat")
