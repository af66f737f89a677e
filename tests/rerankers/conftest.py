from types import SimpleNamespace

import numpy as np
import pytest

from surprise_cli import Evaluator
from surprise_cli.datasets.synthetic import generate


@pytest.fixture(scope="session")
def shop():
    """A split with enough users to tune on, and EASE's top 40. It has more items than an item keeps neighbours."""
    ratings, items = generate(users=400, items=250, seed=2)
    is_held = np.random.default_rng(0).random(len(ratings)) < 0.25
    train = ratings[~is_held]
    lists = Evaluator(train).recommend({"name": "ease", "regularisation": 50}, top_n=40)
    vectors = np.unique(ratings.item_id), np.random.default_rng(1).standard_normal((ratings.item_id.nunique(), 24))
    return SimpleNamespace(train=train, held=ratings[is_held], items=items, lists=lists, vectors=vectors)
