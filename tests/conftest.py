import gc
import logging
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

from surprise_cli.cli import main
from surprise_cli.datasets.synthetic import generate

os.environ["TORCHDYNAMO_DISABLE"] = "1"  # LensKit would spend half a minute compiling each tiny model.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def with_libraries_frozen():
    """The collector would otherwise walk all of PyTorch, each time that statsmodels or Hypothesis calls it."""
    gc.freeze()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The command sets up its logger, which the next test must not inherit.
    log = logging.getLogger("surprise_cli")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    log.setLevel(logging.NOTSET)
    # No test may reach a real download.
    monkeypatch.setenv("SURPRISE_MIRROR", "http://127.0.0.1:9")


@pytest.fixture
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def small():
    """Ratings and items."""
    return generate(users=60, items=90, seed=1)


@pytest.fixture(scope="session")
def small_lists(small):
    ratings, rng = small[0], np.random.default_rng(0)
    rows = [
        (user, item, rank)
        for user, known in ratings.groupby("user_id").item_id
        for rank, item in enumerate(rng.permutation(np.setdiff1d(ratings.item_id, known))[:5], 1)
    ]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rank"])


@pytest.fixture
def files(small, small_lists):
    """ratings.csv, items.csv, lists.csv and study.yaml, in the working folder."""
    for name, table in (("ratings", small[0]), ("items", small[1]), ("lists", small_lists)):
        table.to_csv(f"{name}.csv", index=False)
    Path("study.yaml").write_text(
        "dataset: {ratings: ratings.csv, items: items.csv}\n"
        "model: ratings\n"
        "distance: [cosine, jaccard]\n"
        "algorithm: [{name: puresvd, rank: 8}, knn]\n"
        "limits: greedy\n"
    )


@pytest.fixture(scope="session")
def gensim():
    if not os.environ.get("CI"):
        pytest.importorskip("gensim", reason="Doc2Vec needs gensim, which takes a C++ compiler to build")


@pytest.fixture(scope="session")
def real():
    """The folder with ml-1m, ml-100k and ml-latest-small; `reference` and `inputs` may stand beside it."""
    if not os.environ.get("SURPRISE_TEST_DATA"):
        pytest.skip("set SURPRISE_TEST_DATA to a folder of MovieLens datasets")
    return Path(os.environ["SURPRISE_TEST_DATA"])
