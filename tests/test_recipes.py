"""The recipes of docs/libraries.md, each run as it is written, by a Python that has the real library.

RecTools has no build for this Python, so its recipe's output is recorded.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, long_form

from surprise_cli import Evaluator

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs/libraries.md").read_text(encoding="utf-8")
# From each recipe's `lists` to a plain table, by the library's own means.
FLATTEN = {
    "implicit": "flat = lists",
    "LensKit": "flat = lists.to_df()",
    "Spark": "flat = lists.selectExpr('user_id', 'inline(recommendations)').toPandas()",
}


def block(heading, language):
    return re.search(rf"# {heading}\n.*?```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def python_for(library):
    if library != "Spark":
        pytest.importorskip(library.lower())
        return sys.executable
    return os.environ.get("SPARK_PYTHON") or pytest.skip("set SPARK_PYTHON to a Python that has pyspark")


def by_user(lists):
    return lists.groupby("user_id").item_id.agg(list).to_dict()


@pytest.fixture
def ratings(small):
    """No id is a matrix index. User 1 knows all items but three, and user 2 only an item that nobody else does."""
    table = small[0][["user_id", "item_id", "rating"]] + [1000, 5000, 0]
    awkward = long_form({1: np.unique(table.item_id)[2:], 2: [7]}).drop(columns="rank").assign(rating=4)
    table = pd.concat([table, awkward])
    table.to_csv("ratings.csv", index=False)
    return table


@pytest.mark.parametrize("library", FLATTEN)
def test_we_read_what_the_library_recommended(library, ratings, cli):
    Path("recipe.py").write_text(f"{block(library, 'python')}\n{FLATTEN[library]}\nflat.to_csv('flat.csv')")
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": python_for(library)}
    subprocess.run([python_for(library), "recipe.py"], env=environment, check=True, timeout=600)
    assert_scores_are_of(pd.read_csv("flat.csv"), library, ratings, cli)


def test_we_read_what_rectools_recommended(cli):
    for name in ("ratings.csv", "rectools.csv"):
        (ROOT / "tests/peers/rectools" / name).copy_into(".")
    assert_scores_are_of(pd.read_csv("rectools.csv"), "RecTools", pd.read_csv("ratings.csv"), cli)


def assert_scores_are_of(flat, library, ratings, cli):
    arguments = shlex.split(block(library, "sh"))[1:]
    cli(*arguments, "--out", "scores.csv")

    known = by_user(ratings)
    recommended = by_user(flat.groupby("user_id").head(10))
    assert not any(set(items) & set(known[user]) for user, items in recommended.items())
    expected = Evaluator(ratings).score(long_form(recommended), yardsticks=False).users
    found = pd.read_csv("scores.csv").dropna(subset="surprise")
    assert found.user_id.tolist() == expected.user_id.tolist() and len(found) >= 60
    np.testing.assert_allclose(found.surprise, expected.surprise, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured", "ignore:Method expects CSR")
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("AlternatingLeastSquares(factors=16, random_state=0)", {"ann": "de", "bob": "bce", "cat": "abcd"}),
        ("implicit.nearest_neighbours.CosineRecommender()", {"ann": "d", "bob": "bc"}),
    ],
)
def test_the_implicit_recipe_drops_every_kind_of_filler(model, expected):
    implicit = pytest.importorskip("implicit")
    long_form({"ann": "abc", "bob": "ad", "cat": "e"}).to_csv("ratings.csv", index=False)
    names = {"implicit": implicit}
    exec(re.sub(r"(?m)^model = .*", f"model = {model}", block("implicit", "python")), names)
    assert {user: "".join(sorted(items)) for user, items in by_user(names["lists"]).items()} == expected

    # The manual's table of fillers, for the user who knows only the last of the five items.
    indices, scores = names["model"].recommend(names["users"], names["matrix"], N=6)
    lowest = np.finfo(np.float32).min
    filled = list(zip(indices[2], scores[2], strict=True))
    if "Cosine" in model:
        assert filled[:2] == [(4, 0), (-1, lowest)]
    else:
        assert filled[4:] == [(4, lowest), (0, 0)]


@pytest.mark.usefixtures("ratings")
def test_the_config_of_adapters_runs(cli):
    pytest.importorskip("implicit")
    pytest.importorskip("lenskit")
    Path("mine.yaml").write_text(block("Adapters", "yaml"))
    cli("evaluate", "mine.yaml")
    assert pd.read_csv("results/mine/summary.csv").algorithm.tolist() == ["implicit-als", "lenskit-item-knn", "ease"]
