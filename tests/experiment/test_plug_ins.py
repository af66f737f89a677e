import sys
from pathlib import Path

import pandas as pd
import pytest

from surprise_cli.space.models import Doc2Vec

PLUG_INS = """
import numpy as np
from scipy.spatial.distance import cdist
from surprise_cli import Distance, Metric, Recommender

SCALE, FITS = 1, []

class Scaled(Distance):
    name = "scaled"
    def between(self, items, known):
        return SCALE * cdist(items, known)

class Versioned(Scaled):
    version = 1

class Boosted(Recommender):
    name = "boosted"
    boosts: dict[int, float] = {}
    skipped: list[int] = []
    def fit(self, training):
        FITS.append(self)
        scores = training.ratings.popularity.astype(float)
        for item, boost in self.boosts.items():
            scores[item] += boost
        return lambda users: np.tile(scores, (len(users), 1))

class Length(Metric):
    name = "length"
    def evaluate(self, context):
        return context.listed.lengths
"""


@pytest.fixture
def own(files, monkeypatch):
    Path("own.py").write_text(PLUG_INS)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "own", raising=False)
    return __import__("own")


def test_a_model_is_fitted_once_and_may_have_dicts_and_lists_as_fields(cli, own):
    boosted = "{name: 'own:Boosted', boosts: {3: 100}, skipped: [1, 2]}"
    algorithms = f"algorithm=[{boosted}, {{name: rerank, base: {boosted}, weight: 0.5}}]"
    cli("run", "study.yaml", "--set", algorithms, "--set", "memory=100KB", "--set", "metrics=own:Length")
    assert len(own.FITS) == 1 and pd.read_csv("results/study/summary.csv").length.tolist() == [10] * 4


@pytest.mark.parametrize(("name", "growth"), [("Scaled", 2), ("Versioned", 1)])
def test_results_outlive_a_run_only_if_the_plug_in_declares_a_version(cli, own, name, growth):
    surprises = []
    for own.SCALE in (1, 2):
        cli("evaluate", "study.yaml", "--set", f"distance=own:{name}", "--set", "algorithm=popular")
        surprises.append(pd.read_csv("results/study/summary.csv").surprise[0])
    assert surprises[1] == pytest.approx(growth * surprises[0])
    assert Path("data/cache/distances").exists() == (name == "Versioned")


@pytest.mark.usefixtures("gensim")
def test_an_error_in_the_background_is_not_swallowed(cli, files, monkeypatch):
    failures, real = [RuntimeError("only once")], Doc2Vec.vectors

    def failing(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    monkeypatch.setattr(Doc2Vec, "vectors", failing)
    with pytest.raises(RuntimeError, match="only once"):
        cli("evaluate", "study.yaml", "--set", "model={name: doc2vec, epochs: 1}")
