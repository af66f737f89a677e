"""Against the published numbers and independent computations. Needs SURPRISE_TEST_DATA."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import COMMAND, ROOT, run

import surprise_cli
from surprise_cli.evaluation.study.factorial import contrasts

pytestmark = [pytest.mark.real, pytest.mark.slow]
REFERENCE = ROOT / "reference"
# Several of the reference's greedy steps are exact ties, which its rounding noise settled in place of the ids.
TIED = ("C3", "C5", "U5")


@pytest.fixture(scope="module")
def beside(real):
    def find(name):
        return real.parent / name if (real.parent / name).exists() else pytest.skip(f"needs {name} beside the data")

    return find


@pytest.fixture(scope="module")
def study(real, tmp_path_factory):
    """Runs a shipped config, sharing one cache."""
    folder = tmp_path_factory.mktemp("real")

    def run_config(config, *overrides, data="ml-1m"):
        settings = [part for override in ("name=now", *overrides) for part in ("--set", override)]
        run([*COMMAND, "run", config, "--from", real / data, *settings], cwd=folder, check=True)
        return folder / "results" / "now"

    return run_config


def per_user(results, algorithm="FP"):
    summary = pd.read_csv(results / "summary.csv")
    own = summary[summary.code.str.endswith(algorithm)]
    return pd.concat(
        pd.read_csv(results / "users" / f"{row.config}.csv").assign(space=row.code[:2]) for row in own.itertuples()
    )


def test_the_whole_study_agrees_with_the_numpy_reference(study):
    results = study("thesis", "users=all")
    data = json.loads((results / "manifest.json").read_text())["data"]
    assert (data["items"], data["ratings"]) == (3643, 997_136)
    means = pd.read_csv(REFERENCE / "baseline_means.csv").assign(code=lambda t: t.space + "-" + t.algorithm)
    means = means.merge(pd.read_csv(results / "summary.csv"), on="code")
    assert (
        len(means) == 56
        and ((means.mean_x - means.mean_y).abs() < np.where(means.model == "doc2vec", 0.03, 0.01)).all()
    )
    limits = pd.read_csv(REFERENCE / "limits_20_users.csv").merge(per_user(results))
    error = np.maximum((limits.surprise_min - limits.greedy_min).abs(), (limits.surprise_max - limits.greedy_max).abs())
    assert len(limits) == 280 and (error / limits.greedy_max < np.where(limits.space.isin(TIED), 0.01, 1e-5)).all()
    assert len(pd.read_csv(results / "contrasts.csv")) == 21


def test_tight_minima_are_no_higher_than_restarting_from_every_item(study, tmp_path):
    reference = pd.read_csv(REFERENCE / "limits_20_users.csv")
    users = reference.user_id.unique()
    pd.DataFrame({"user_id": np.repeat(users, 10), "item_id": np.tile(np.arange(1, 11), len(users))}).to_csv(
        tmp_path / "l.csv", index=False
    )
    results = study("thesis", "users=all", "limits=tight", f"algorithm={{name: lists, path: {tmp_path / 'l.csv'}}}")
    spaces = pd.read_csv(results / "distances.csv")
    found = pd.concat(
        pd.read_csv(results / f"users/{row.model}_{row.distance}_l.csv").assign(space=row.code)
        for row in spaces.itertuples()
    )
    found = found.merge(reference)
    assert len(found) == 280 and (found.surprise_min <= found.restart_min + 0.001 * found.greedy_max).all()


def test_the_certified_interval_is_narrow_in_every_space(study):
    users = per_user(study("thesis", "users=150", "limits=tight", "algorithm=puresvd"))
    widths = (users.normalised_high - users.normalised_low).groupby(users.space).mean()
    assert len(widths) == 16 and widths.drop("U3").max() <= 0.01 and widths["U3"] <= 0.016


def test_the_published_users_give_table_9():
    users, published = (pd.read_csv(REFERENCE / f"published_{name}.csv") for name in ("20_users", "table9"))
    scores = {
        f"{s}-{a}": rows.set_index("user_id").normalised_surprise
        for (s, a), rows in users.groupby(["space", "algorithm"])
    }
    both = published.merge(contrasts(scores)[0], on=["contrast", "algorithm", "df"])
    assert len(both) == 21 and ((both.b_x - both.b_y).abs() <= 0.001).all()
    assert ((both.t_x - both.t_y).abs() <= np.maximum(0.03 * both.t_x.abs(), 0.05)).all()


def test_experiment_2_has_4320_exact_cases(study):
    cases = pd.read_csv(study("experiment2") / "cases.csv")
    assert len(cases) == 4320 and cases.exact.all()


def test_lists_from_three_libraries_score_with_no_options(real, beside):
    names = ("implicit_bpr_long", "implicit_bpr_wide", "lightfm_warp_listcol", "rectools_puresvd")
    folder = beside("inputs/lists")
    summary = surprise_cli.score(
        folder / "history.csv", [folder / f"{name}.csv" for name in names], drop_unknown=True
    ).summary
    assert (summary.users == 200).all() and summary["mean"][0] == summary["mean"][1]
    assert summary["mean"][:4].max() < summary["mean"].iloc[-1]


def test_the_preference_models_reach_their_accuracy(study):
    pytest.importorskip("torch")
    results = study("accuracy", "dataset=ml-1m", "algorithm=[bpr, warp, mult-vae]", "metrics=ndcg", "limits=greedy")
    assert (pd.read_csv(results / "summary.csv").ndcg >= [0.28, 0.38, 0.38]).all()


@pytest.mark.parametrize(("data", "period", "count"), [("ml-100k", "month", 8), ("ml-latest-small", "year", 4)])
def test_the_replay_runs_on_real_times(study, data, period, count):
    results = study(
        "replay",
        f"dataset={data}",
        f"study={{name: replay, period: {period}, periods: {count}}}",
        "users=60",
        data=data,
    )
    assert pd.read_csv(results / "periods.csv").groupby("config").size().tolist() == [count] * 6


def test_the_companion_metrics_are_those_that_rectools_gives(beside):
    history, held_out, lists = (
        beside(f"inputs/lists/{name}.csv") for name in ("history", "held_out", "rectools_puresvd")
    )
    # From RecTools 0.19.0, with the gap between two ids as their distance.
    expected = {
        "recall": 0.17464981,
        "ndcg": 0.40694896,
        "novelty": 2.56946271,
        "diversity": 1028.66911,
        "coverage": 0.15381791,
    }
    items = pd.read_csv(history).item_id.unique()
    found = surprise_cli.evaluate(
        history, lists, list(expected), held_out=held_out, vectors=(items, items[:, None]), distance="euclidean"
    )
    assert found[list(expected)].mean().to_dict() == pytest.approx(expected, rel=1e-6)


def _best_restart(to_known, known):
    """Greedy from every first item at once."""
    state = np.tile(to_known[known].min(axis=0), (len(to_known), 1))
    closed, rows = np.zeros(state.shape, bool), np.arange(len(state))
    closed[:, known], chosen, totals = True, rows, np.where(np.isin(rows, known), np.inf, 0)
    for _ in range(10):
        totals += state[rows, chosen]
        closed[rows, chosen] = True
        np.minimum(state, to_known[chosen], out=state)
        state[closed] = np.inf
        chosen = state.argmin(axis=1)
    return totals.min()


def test_tight_minima_beat_restarts_for_other_users_too(study, real):
    results = study("thesis", "users=3", "seed=4", "limits=tight", "algorithm=puresvd")
    ratings = pd.read_csv(real / "ml-1m/ratings.dat", sep=":", header=None, usecols=[0, 2], dtype={2: str})
    for config in pd.read_csv(results / "summary.csv").itertuples():
        entries = (results.parent.parent / "data/cache/distances").glob(f"{config.model}_{config.distance}-*")
        (entry,) = (each for each in entries if len(np.load(each / "item_ids.npy")) == 3643)
        to_known, ids = np.load(entry / "matrix.npy").T, np.load(entry / "item_ids.npy")
        for user in pd.read_csv(results / f"users/{config.config}.csv").itertuples():
            known = np.flatnonzero(np.isin(ids, ratings[2][ratings[0] == user.user_id].tolist()))
            assert user.surprise_min <= _best_restart(to_known, known) + 0.001 * user.surprise_max
