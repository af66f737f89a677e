"""The adapters against the real libraries."""

import json
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import COMMAND, ROOT, contents, long_form, spaces
from threadpoolctl import threadpool_limits

from surprise_cli import ConfigError, DataError, Evaluator
from surprise_cli.core import components
from surprise_cli.core.errors import SurpriseError
from surprise_cli.core.seeds import generator
from surprise_cli.recommenders import RECOMMENDERS
from surprise_cli.recommenders.adapters.implicit import Implicit
from surprise_cli.recommenders.adapters.lenskit import LensKit
from surprise_cli.recommenders.als import Als
from surprise_cli.recommenders.base import Training

SEED = 7
TOP_N = 8
# A model, the class that the library's users would call, and parameters.
IMPLICIT = [
    ("als", "als:AlternatingLeastSquares", {}),
    ("als", "als:AlternatingLeastSquares", {"factors": 6, "regularization": 2, "alpha": 3, "iterations": 4}),
    ("bpr", "bpr:BayesianPersonalizedRanking", {"factors": 6, "learning_rate": 0.05, "iterations": 20}),
    ("bpr", "bpr:BayesianPersonalizedRanking", {"verify_negative_samples": False}),
    ("lmf", "lmf:LogisticMatrixFactorization", {"factors": 6, "neg_prop": 5}),
    ("cosine", "nearest_neighbours:CosineRecommender", {"K": 2}),
    ("tfidf", "nearest_neighbours:TFIDFRecommender", {}),
    ("bm25", "nearest_neighbours:BM25Recommender", {"K": 10, "K1": 2, "B": 0.5}),
]
LENSKIT = [
    ("implicit-mf", "als:ImplicitMFScorer", {"embedding_size": 6, "epochs": 3, "use_ratings": True}),
    ("biased-mf", "als:BiasedMFScorer", {"embedding_size": 6, "damping": {"user": 1, "item": 9}}),
    ("item-knn", "knn:ItemKNNScorer", {}),
    ("item-knn", "knn:ItemKNNScorer", {"feedback": "implicit", "save_nbrs": 2}),
    ("user-knn", "knn:UserKNNScorer", {"max_nbrs": 5, "min_nbrs": 3}),
    ("ease", "knn:EASEScorer", {"regularization": 30}),
    ("slim", "knn:SLIMScorer", {}),
    ("flexmf-implicit", "flexmf:FlexMFImplicitScorer", {"preset": "bpr", "embedding_size": 8, "epochs": 2}),
    ("flexmf-explicit", "flexmf:FlexMFExplicitScorer", {"embedding_size": 8, "epochs": 2}),
    ("funksvd", "funksvd:FunkSVDScorer", {"embedding_size": 3, "epochs": 5}),
    ("bias", "basic:BiasScorer", {"damping": 5}),
]


@pytest.fixture(scope="module")
def ratings(small):
    """With a user who knows all but three items, and one who knows a single item."""
    table = small[0][["user_id", "item_id", "rating"]]
    items = np.unique(table.item_id)
    awkward = long_form({901: items[3:], 902: items[:1]})[["user_id", "item_id"]]
    awkward["rating"] = 1 + np.arange(len(awkward)) % 5
    return pd.concat([table, awkward], ignore_index=True)


def assert_same_lists(ours, theirs):
    """`theirs` ranks every unknown item that the library scores. Only items of equal score may change places."""
    top = theirs.groupby("user_id").head(TOP_N)
    assert ours.user_id.tolist() == top.user_id.tolist()
    np.testing.assert_allclose(ours.score, top.score, rtol=1e-5, atol=1e-6)
    matched = ours.merge(theirs, "left", ["user_id", "item_id"], suffixes=("", "_theirs"))
    np.testing.assert_allclose(matched.score, matched.score_theirs, rtol=1e-5, atol=1e-6)


def test_every_model_has_a_case():
    assert {case[0] for case in IMPLICIT} == set(Implicit.classes)
    assert {case[0] for case in LENSKIT} == set(LensKit.classes)


@pytest.mark.filterwarnings("ignore:Method expects CSR")
@pytest.mark.parametrize("use_ratings", [False, True])
@pytest.mark.parametrize(("model", "path", "parameters"), IMPLICIT)
def test_lists_equal_those_of_implicit(ratings, model, path, parameters, use_ratings):
    pytest.importorskip("implicit")
    user_ids, rows = np.unique(ratings.user_id, return_inverse=True)
    item_ids, columns = np.unique(ratings.item_id, return_inverse=True)
    matrix = sp.csr_matrix((ratings.rating if use_ratings else np.ones(len(rows)), (rows, columns)), dtype=float)
    seeded = {} if path.startswith("nearest") else {"random_state": SEED, "use_gpu": False}
    with threadpool_limits(1, "blas"):  # As implicit advises.
        theirs = pkgutil.resolve_name(f"implicit.{path}")(**parameters, **seeded, num_threads=1)
        theirs.fit(matrix, show_progress=False)
    ranked = [
        (user, item_ids[column], score)
        for row, user in enumerate(user_ids)
        for column, score in zip(*theirs.recommend(row, matrix[row], N=len(item_ids)), strict=True)
        if not matrix[row, column]
    ]

    algorithm = {"name": "implicit", "model": model, "use_ratings": use_ratings} | parameters
    ours = Evaluator(ratings, seed=SEED).recommend(algorithm, top_n=TOP_N)
    assert_same_lists(ours, pd.DataFrame(ranked, columns=["user_id", "item_id", "score"]))


@pytest.mark.parametrize(("model", "path", "parameters"), LENSKIT)
def test_lists_equal_those_of_lenskit(ratings, model, path, parameters):
    lenskit = pytest.importorskip("lenskit")
    from lenskit.data import from_interactions_df
    from lenskit.training import TrainingOptions

    pipeline = lenskit.topn_pipeline(pkgutil.resolve_name(f"lenskit.{path}")(**parameters))
    pipeline.train(from_interactions_df(ratings), TrainingOptions(rng=SEED, device="cpu"))
    ranked = [
        lenskit.recommend(pipeline, user, n=1000).to_df().assign(user_id=user)
        for user in np.unique(ratings.user_id).tolist()
    ]

    ours = Evaluator(ratings, seed=SEED).recommend({"name": "lenskit", "model": model} | parameters, top_n=TOP_N)
    assert_same_lists(ours, pd.concat(each[["user_id", "item_id", "score"]] for each in ranked if len(each)))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        *(("implicit", model) for model in ("als", "bpr", "lmf")),
        ("lenskit", "implicit-mf"),
        ("lenskit", "flexmf-implicit"),
    ],
)
def test_the_seed_decides_the_lists(ratings, name, model):
    pytest.importorskip(name)
    algorithm = {"name": name, "model": model} | ({"epochs": 1} if name == "lenskit" else {})
    first, again, other = (Evaluator(ratings, seed=seed).recommend(algorithm) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.item_id.equals(other.item_id)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cases"), [("implicit", IMPLICIT), ("lenskit", LENSKIT)], ids=["implicit", "lenskit"])
def test_results_do_not_depend_on_threads(ratings, name, cases):
    """A process for each, since LensKit's threads can be set only once."""
    pytest.importorskip(name)
    ratings.to_csv("ratings.csv", index=False)
    algorithms = [{"name": name, "model": model} | parameters for model, _, parameters in cases]
    config = {"dataset": {"ratings": "ratings.csv"}, "algorithm": algorithms, "bubble": False}
    Path("study.yaml").write_text(json.dumps(config))
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LK_")}
    for threads in ("1", "3"):
        folders = ["--data-dir", f"data{threads}", "--results-dir", threads]
        command = [*COMMAND, "recommend", "study.yaml", *folders]
        subprocess.run(command, env=environment | {"SURPRISE_THREADS": threads}, check=True, timeout=300)
    assert len(contents("1/study/lists")) == len(cases)
    assert contents("1/study/lists") == contents("3/study/lists")


@pytest.mark.parametrize(
    ("name", "model", "parameter"), [("implicit", "als", "factors"), ("lenskit", "biased-mf", "embedding_size")]
)
def test_parameters_are_swept_and_tuned(cli, files, name, model, parameter):
    pytest.importorskip(name)
    algorithm = f"algorithm={{name: {name}, model: {model}, {parameter}: [2, 4]}}"
    options = ["--set", algorithm, "--set", "distance=cosine", "--set", "split=random", "--set", "metrics=ndcg"]
    cli("evaluate", "study.yaml", *options)
    labels = [f"{name}-{model}-{parameter}={size}" for size in (2, 4)]
    assert pd.read_csv("results/study/summary.csv").algorithm.tolist() == labels

    cli("evaluate", "study.yaml", *options, "--set", "tune=ndcg")
    manifest = json.loads(Path("results/study/manifest.json").read_text())
    assert pd.read_csv("results/study/summary.csv").algorithm.tolist() == [f"{name}-{model}"]
    assert len(set(labels) & set(manifest["tuned"][0].values())) == 1
    assert name in manifest["versions"]


@pytest.mark.parametrize("name", ["implicit", "lenskit"])
def test_cached_lists_go_stale_with_the_version_of_the_library(cli, files, monkeypatch, name):
    library = pytest.importorskip(name)

    def entries_after_a_run():
        components._identity.cache_clear()  # As in a new process.
        cli("recommend", "study.yaml", "--set", f"algorithm={name}", "--set", "distance=cosine")
        return len(list(Path("data/cache/lists").iterdir()))

    assert [entries_after_a_run(), entries_after_a_run()] == [1, 1]
    monkeypatch.setattr(library, "__version__", "9999")
    assert entries_after_a_run() == 2
    components._identity.cache_clear()


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("implicit", {"model": "alz"}, "implicit has no model 'alz'. Did you mean 'als'"),
        ("implicit", {"regularisation": 1}, "Did you mean 'regularization'"),
        ("implicit", {"model": "cosine", "factors": 8}, "implicit-cosine has no parameter 'factors'.*K, use_ratings"),
        ("implicit", {"factors": 0}, "factors: '0' is not valid"),
        ("implicit", {"factors": []}, "factors: the list is empty"),
        ("lenskit", {"model": "itemknn"}, "Did you mean 'item-knn'"),
        ("lenskit", {"epoch": 3}, "lenskit-implicit-mf has no parameter 'epoch'. Did you mean 'epochs'"),
        ("lenskit", {"epochs": [3, -1]}, "epochs: '-1' is not valid"),
        ("lenskit", {"epochs": []}, "epochs: the list is empty"),
        ("lenskit", {"model": "user-knn", "feedback": "both"}, "feedback: 'both' is not valid"),
    ],
)
def test_a_wrong_parameter_is_refused_before_any_work(name, given, message):
    pytest.importorskip(name)
    with pytest.raises(ConfigError, match=message):
        RECOMMENDERS.sweep({"name": name} | given)


@pytest.mark.parametrize(
    ("name", "given"),
    [("implicit", {"model": "bpr", "learning_rate": 1e9}), ("lenskit", {"model": "flexmf-explicit", "batch_size": 0})],
)
def test_a_failure_inside_the_library_names_the_algorithm(ratings, name, given):
    pytest.importorskip(name)
    with pytest.raises(DataError, match=f"Algorithm '{name}-{given['model']}-.*' failed in {name}"):
        Evaluator(ratings).recommend({"name": name} | given)


@pytest.mark.parametrize("name", ["implicit", "lenskit"])
def test_a_missing_library_names_the_install_command(ratings, monkeypatch, name):
    for module in [name, *(module for module in sys.modules if module.startswith(f"{name}."))]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SurpriseError, match=rf"Run: .* -m (pip|surprise_cli) install {name}$"):
        Evaluator(ratings).recommend(name)
    assert f"\n{name} = [" in (ROOT / "pyproject.toml").read_text()


def test_the_order_of_lenskit_parameters_changes_no_label():
    pytest.importorskip("lenskit")
    first, second = LensKit(weight=5, epochs=2), LensKit(epochs=2, weight=5)
    assert first.label == second.label == "lenskit-implicit-mf-epochs=2-weight=5"
    assert first.key == second.key != LensKit(epochs=3, weight=5).key


def test_our_als_is_that_of_implicit(small):
    """From the same start, with the same number of conjugate-gradient steps."""
    als = pytest.importorskip("implicit.cpu.als")
    training = Training(spaces(small[0]), None, SEED)
    matrix = sp.csr_matrix(training.ratings.matrix(binary=True).toarray())
    users, items = matrix.shape
    with threadpool_limits(1, "blas"):
        theirs = als.AlternatingLeastSquares(factors=8, regularization=2, alpha=4, iterations=5)
        theirs.user_factors = np.zeros((users, 8), np.float32)
        theirs.item_factors = generator(SEED, "als").standard_normal((items, 8), np.float32) / 10
        theirs.fit(matrix, show_progress=False)
    ours = Als(factors=8, regularisation=2, confidence=4, iterations=5).fit(training)
    np.testing.assert_allclose(ours(np.arange(users)), theirs.user_factors @ theirs.item_factors.T, atol=1e-3)


def test_our_ease_is_that_of_lenskit(ratings):
    pytest.importorskip("lenskit")
    evaluator = Evaluator(ratings)
    theirs = evaluator.recommend({"name": "lenskit", "model": "ease", "regularization": 30}, top_n=1000)
    assert_same_lists(evaluator.recommend({"name": "ease", "regularisation": 30}, top_n=TOP_N), theirs)


def test_implicit_refuses_ratings_that_it_cannot_weigh(ratings):
    pytest.importorskip("implicit")
    with pytest.raises(DataError, match=r"needs ratings above 0\. Leave out `use_ratings`"):
        Evaluator(ratings.assign(rating=ratings.rating - 3)).recommend(Implicit(model="tfidf", use_ratings=True))


@pytest.mark.filterwarnings("ignore:Ratings seem to have the same value")
def test_lenskit_without_ratings_names_the_remedy_and_keeps_off_stdout(ratings, capfd):
    pytest.importorskip("lenskit")
    with pytest.raises(DataError, match="`feedback: implicit`"):
        Evaluator(ratings[["user_id", "item_id"]]).recommend(LensKit(model="item-knn"))
    assert capfd.readouterr().out == ""
