"""A made-up film catalogue with the traits of a real one: tastes, a long tail, sequels, text and time."""

import numpy as np
import pandas as pd

_GENRES = {
    "Space": "starship orbit colony alien signal planet android gravity comet pilot station nebula",
    "Crime": "detective heist witness ransom alibi gangster vault precinct forger smuggler verdict informant",
    "Romance": "wedding letter courtship heartbreak dance promise reunion suitor vineyard affair elopement serenade",
    "Horror": "ghost cellar curse ritual graveyard scream asylum phantom mirror fog coffin omen",
    "Western": "sheriff ranch outlaw canyon saloon railroad cattle frontier posse duel prairie stagecoach",
    "Comedy": "prank roommate mishap disguise holiday neighbour wager impostor banquet blunder rivalry audition",
    "Fantasy": "dragon wizard kingdom sword prophecy quest goblin throne spell forest giant amulet",
    "Sport": "coach champion season stadium underdog boxer marathon trophy rookie injury league comeback",
    "War": "soldier trench siege regiment convoy general bunker resistance medal armistice spy airfield",
    "Nature": "ocean glacier migration jungle volcano whale drought reef expedition wolf river island",
}
_COMMON = "family secret journey friend stranger city night memory fortune escape truth home past storm child rival"
_PLOTS = (
    "A {} and a {} are drawn into a {}.",
    "After the {}, only the {} can save the {}.",
    "The {} hides a {} from the {}!",
    "Will the {} find the {} before the {}?",
)
_START, _DAY = 1_704_067_200, 86_400  # The start of 2024, and seconds.


def generate(users: int = 400, items: int = 600, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tables of ratings and of items, over one year."""
    rng, genres = np.random.default_rng(seed), list(_GENRES)
    main = rng.integers(len(genres), size=items)
    # Neighbouring genres mix often, and distant ones rarely.
    second = (main + rng.geometric(0.45, items) - 1) % len(genres)
    third = np.where(rng.random(items) < 0.25, rng.integers(len(genres), size=items), main)
    series = np.arange(items)
    for item in np.flatnonzero(rng.random(items) < 0.15):
        series[item] = series[max(int(item) - 1, 0)]
    pure = np.eye(len(genres))
    mix = pure[main[series]] + 0.5 * pure[second[series]] + 0.3 * pure[third[series]]
    arrival = np.where(rng.random(items) < 0.7, 0, rng.integers(0, 300, items))

    def description(item: int) -> str:
        own = np.random.default_rng([seed, series[item]])
        words = [
            own.choice(_GENRES[genres[g]].split()) for g in own.choice(len(genres), 8, p=mix[item] / mix[item].sum())
        ]
        words += list(rng.choice(_COMMON.split(), 4))
        return " ".join(plot.format(*rng.permutation(words[n::4])) for n, plot in enumerate(_PLOTS))

    catalogue = pd.DataFrame(
        {
            "item_id": np.arange(1, items + 1),
            "title": [
                f"Synthetic {genres[main[first]]} {first + 1}" + f", part {n - first + 1}" * int(n > first)
                for n, first in enumerate(series)
            ],
            "genres": ["|".join(np.array(genres)[row > 0]) for row in mix],
            "description": [description(item) for item in range(items)],
        }
    )
    fame, quality = (rng.lognormal(0, 1.2, items)[series] * rng.uniform(0.5, 1, items), rng.normal(0, 0.5, items))
    rated = []
    for user in range(1, users + 1):
        liking = mix @ rng.dirichlet(np.full(len(genres), 0.25)) + 0.02
        appeal = np.log(fame * liking) + rng.gumbel(size=items)[series] + 0.4 * rng.gumbel(size=items)
        seen = np.argsort(-appeal)[: int(min(12 + rng.lognormal(3, 0.8), items // 2))]
        stars = np.clip(np.round(2.8 + 1.8 * liking[seen] + quality[seen] + rng.normal(0, 0.7, len(seen))), 1, 5)
        days = rng.uniform(np.maximum(arrival[seen], rng.integers(0, 120)), 365)
        times = _START + (days * _DAY).astype(int)
        rated.append(
            pd.DataFrame({"user_id": user, "item_id": seen + 1, "rating": stars.astype(int), "timestamp": times})
        )
    return pd.concat(rated, ignore_index=True), catalogue
