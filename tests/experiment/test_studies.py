import helpers
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats
from statsmodels.formula.api import mixedlm, ols
from statsmodels.stats.anova import AnovaRM

from surprise_cli import DataError
from surprise_cli.core.statistics import box
from surprise_cli.data.sampling import sample_size
from surprise_cli.data.splits import RandomSplit, TemporalSplit
from surprise_cli.evaluation.study import factorial, low_fidelity
from surprise_cli.space.summary import Distribution


def scores(users=12, seed=0):
    rng = np.random.default_rng(seed)
    values = (
        rng.normal(size=(users, 2, 6))
        + 2 * rng.normal(size=(users, 2, 1))
        + 4 * rng.normal(size=(users, 1, 1))
        + rng.normal(size=(2, 6))
    )
    index = pd.MultiIndex.from_product([range(users), list("CU"), list("012345")], names=["user", "model", "distance"])
    return values, pd.Series(values.ravel(), index, name="y").reset_index()


def test_the_anova_is_statsmodels():
    values, long = scores()
    expected, found = (
        AnovaRM(long, "y", "user", ["model", "distance"]).fit().anova_table,
        pd.DataFrame(factorial.anova(values)),
    )
    np.testing.assert_allclose(found[["F", "df", "df_error", "p"]], expected)


def test_a_contrast_is_the_interaction_in_statsmodels_multilevel_model():
    _, long = scores()
    found = factorial.contrasts(
        {f"{m}{d}-FP": rows.set_index("user").y for (m, d), rows in long.groupby(["model", "distance"])}
    )[0]
    weights = [*factorial.GROUPS[0].contrasts.values(), (1, 0, 0, 0, 0, -1), (0, 1, -1, 0, 0, 0)]
    long = long.assign(
        m=np.where(long.model == "C", 1, -1),
        **{f"w{n}": np.take(w, long.distance.astype(int)) for n, w in enumerate(weights)},
    )
    model = mixedlm(
        "y ~ m * (w0 + w1 + w2 + w3 + w4)", long, groups="user", re_formula="1", vc_formula={"model": "0 + C(model)"}
    )
    fit, terms = model.fit(reml=False), ["m:w0", "m:w1", "m:w2"]
    np.testing.assert_allclose(found.b, fit.params[terms], atol=1e-6)
    np.testing.assert_allclose(found.t, fit.tvalues[terms] * np.sqrt(11 / 12), rtol=2e-3)
    assert (found.df == 110).all()


def test_table_7_is_the_r_squared_of_a_linear_model(cli, files):
    study = "study={name: approximation, pool: latest, sizes: [7], lengths: [2, 4, 6]}"
    cli("run", "study.yaml", "--set", study, "--set", "limits=exact")
    cases, effects = (
        pd.read_csv("results/study/cases.csv"),
        pd.read_csv("results/study/effects.csv").set_index("factors"),
    )
    assert len(cases) == 60 * 2 * 3 and cases.exact.all() and (cases.d_min >= 0).all()
    assert effects.r2_d_min["distance * length"] == pytest.approx(
        ols("d_min ~ distance * C(length)", cases).fit().rsquared
    )


def test_boxes_are_matplotlibs():
    values = np.random.default_rng(1).standard_t(2, 200)
    found, (expected,) = box(values), boxplot_stats(values)
    assert list(found.values()) == pytest.approx(
        [*(expected[key] for key in ("whislo", "q1", "med", "q3", "whishi")), expected["cihi"] - expected["med"]]
    )


def test_the_dissertations_sample_size_and_low_fidelity_estimate():
    assert sample_size(6014) == 362
    segments = np.repeat([0, 1, 2], [2340, 1052, 228])  # U1-N3, section 4.3.4.
    assert low_fidelity.estimate(segments, Distribution(0.4602, 0.0381, 0, 0, 0.5, None)) == pytest.approx(
        0.554, abs=0.001
    )
    assert low_fidelity.segments(np.array([-3, -2, 0, 1.9, 2]), 0, 1).tolist() == [0, 1, 2, 2, 3]


def test_splits_divide_each_users_ratings(small):
    ratings = helpers.dataset(small[0]).ratings
    for split in (RandomSplit(), TemporalSplit()):
        train, held = split.divide(ratings, 1)
        assert train.joined(held).key == ratings.key and len(train) + len(held) == len(ratings)
        assert (np.abs(held.known.lengths - 0.2 * ratings.known.lengths) < 1).all()
    assert (
        np.maximum.reduceat(train.times, train.known.starts[:-1])
        <= np.minimum.reduceat(held.times, held.known.starts[:-1])
    ).all()
    with pytest.raises(DataError, match="same timestamp, and a temporal split"):
        TemporalSplit().divide(helpers.dataset(small[0].assign(timestamp=0)).ratings, 1)


def test_recommenders_never_see_held_out_ratings(cli, files, small):
    held = small[0].sample(frac=0.2, random_state=0)
    held.to_csv("held.csv", index=False)
    small[0].drop(held.index).to_csv("train.csv", index=False)
    cli("evaluate", "study.yaml", "--set", "split={name: file, path: held.csv}", "--set", "metrics=recall")
    cli(
        "recommend",
        "study.yaml",
        "--set",
        "name=blind",
        "--set",
        "dataset.ratings=train.csv",
        "--set",
        "candidates=all",
    )
    assert helpers.contents("results/study/lists") == helpers.contents("results/blind/lists")
    hits = pd.read_csv("results/study/lists/ratings_cosine_knn.csv").merge(held).groupby("user_id").size()
    relevant = held.groupby("user_id").size()
    assert pd.read_csv("results/study/users/ratings_cosine_knn.csv").recall.mean() == pytest.approx(
        (hits.reindex(relevant.index, fill_value=0) / relevant).mean()
    )


def test_one_plus_random_shows_the_leak_of_fitting_on_everything(cli, files):
    recall = {}
    for fit_on in ("training", "all"):
        given = (
            f"study={{name: one-plus-random, fit_on: {fit_on}}}",
            "split=random",
            "candidates=29",
            "top_n=3",
            "distance=cosine",
        )
        cli(
            "run",
            "study.yaml",
            *(part for each in (*given, "algorithm=[{name: puresvd, rank: 50}, random]") for part in ("--set", each)),
        )
        recall[fit_on] = pd.read_csv("results/study/summary.csv").recall_all_tests.tolist()
    assert recall["all"][0] > 0.95 and recall["training"][0] < 0.6
    assert recall["all"][1] == pytest.approx(3 / 30, abs=0.1)
