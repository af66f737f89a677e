"""Splits, seeds, folds, cut-offs, sweeps and tuning."""

import json
from pathlib import Path

import helpers
import numpy as np
import pandas as pd
import pytest
from helpers import table

from surprise_cli import DataError, score
from surprise_cli.data.splits import GlobalTimeSplit, KFold, LeaveLastOut
from surprise_cli.space import spaces


def run(cli, stage="evaluate", name="mine", **keys):
    keys = {"dataset": {"ratings": "ratings.csv"}, "algorithm": "ease", "limits": "greedy"} | keys
    Path(f"{name}.yaml").write_text(json.dumps(keys))
    return cli(stage, f"{name}.yaml")


def read(file, name="mine"):
    return pd.read_csv(f"results/{name}/{file}.csv")


def test_k_folds_hold_each_rating_out_once_and_evenly(small):
    ratings = helpers.dataset(small[0]).ratings
    folds = [fold.divide(ratings, 1) for fold in KFold(folds=4).each_fold()]
    assert (sum(held.matrix(binary=True) for _, held in folds) != ratings.matrix(binary=True)).nnz == 0
    for training, held in folds:
        assert training.joined(held).key == ratings.key
        assert (np.abs(held.known.lengths - ratings.known.lengths / 4) < 1).all()


def test_leave_last_out_holds_out_each_users_latest(small):
    held = LeaveLastOut().divide(helpers.dataset(small[0]).ratings, 1)[1]
    assert held.times.tolist() == small[0].groupby("user_id").timestamp.max().tolist()


def test_a_cut_in_time_lets_nothing_later_into_training():
    rows = [(1, "a", 1, "2024-01-01"), (1, "a", 5, "2024-03-01"), (1, "b", 2, "2024-03-02"), (2, "a", 3, "2024-03-03")]
    ratings = helpers.dataset(table(rows, "user_id item_id rating timestamp")).ratings
    training, held = GlobalTimeSplit(at="2024-02-01").divide(ratings, 1)
    assert (training.values.tolist(), held.values.tolist()) == ([1], [2, 3])
    with pytest.raises(DataError, match="from 2024-01-01 to 2024-03-03, so a cut at 2025-01-01"):
        GlobalTimeSplit(at="2025-01-01").divide(ratings, 1)


def test_tables_say_how_many_users_each_figure_rests_on_and_count_cold_users(cli, files, small):
    ratings = small[0]
    late = ratings.timestamp >= pd.Timestamp("2024-10-01").timestamp()
    ratings[np.where(ratings.user_id <= 5, late, ~late | (ratings.user_id > 25))].to_csv("ratings.csv", index=False)
    Path("mine.yaml").write_text(
        "{dataset: {ratings: ratings.csv}, algorithm: ease, metrics: ndcg, split: {name: global-time, at: 2024-10-01}}"
    )
    said = cli("run", "mine.yaml")
    row = read("summary").iloc[0]
    assert (row.users, row.ndcg_users) == (55, 35) and "cold users: 5" in said.stderr
    assert "users (ndcg)" in said.stdout and read("tables/results")["users (ndcg)"].tolist() == [35]


def test_seeds_and_folds_are_pooled_with_the_user_as_the_unit(cli, files):
    shared = {"algorithm": ["als", "popular"], "split": {"name": "k-fold", "folds": 2}, "metrics": ["ndcg", "coverage"]}
    run(cli, "run", seed=[1, 2], **shared)
    for seed in (1, 2):
        run(cli, name=f"seed{seed}", seed=seed, **shared)
    each = [read("users/audience_cosine_als", f"seed{seed}").set_index("user_id") for seed in (1, 2)]
    pooled = read("users/audience_cosine_als").set_index("user_id")
    np.testing.assert_allclose(pooled.ndcg, (each[0].ndcg + each[1].ndcg) / 2)
    summary = read("summary")
    assert summary.users.tolist() == [60, 60] and len(read("runs")) == 8
    assert summary.ndcg_seed_sd[0] == pytest.approx(np.std([users.ndcg.mean() for users in each], ddof=1))
    assert summary.ndcg_high[0] - summary.ndcg[0] == pytest.approx(2.001 * pooled.ndcg.sem(), rel=1e-3)
    assert len(read("lists/audience_cosine_als").groupby(["seed", "fold"])) == 4
    assert {"ndcg_p_holm", "bubble_depth_p_holm", "homogeneity_p_holm"} <= set(read("comparisons"))


def test_a_sweep_builds_the_gram_matrix_and_each_users_limits_once(cli, files, monkeypatch):
    built, real = [], spaces.StreamedSpace.matrix
    monkeypatch.setattr(spaces.StreamedSpace, "matrix", lambda space: built.append(space.label) or real(space))
    said = run(cli, algorithm={"name": "ease", "regularisation": [10, 50, 200]}, top_n=[3, 5], seed=[1, 2]).stderr
    assert sorted(built) == ["audience_cosine", "co-ratings"] and "built 2 limits" in said
    summary = read("summary")
    assert summary.top_n.tolist() == [3] * 3 + [5] * 3 and summary.algorithm[1] == "ease-regularisation=50.0"
    short, long = (read(f"lists/{summary.config[n]}") for n in (0, 3))
    pd.testing.assert_frame_equal(short, long.query("rank <= 3").reset_index(drop=True))


def test_tuning_picks_the_best_on_validation_and_the_test_part_changes_nothing(cli, files, small):
    held = small[0].sample(frac=0.2, random_state=0)
    small[0].drop(held.index).to_csv("ratings.csv", index=False)
    algorithms = [
        {"name": "ease", "regularisation": [0.001, 30]},
        {"name": "item-knn", "neighbours": [1, 5, 20]},
        "popular",
    ]
    for name, test in (("mine", held), ("other", held.assign(item_id=held.item_id.to_numpy()[::-1]))):
        unseen = test.merge(small[0].drop(held.index)[["user_id", "item_id"]], how="left", indicator=True)
        unseen.query("_merge == 'left_only'")[list(test)].to_csv(f"{name}.csv", index=False)
        run(
            cli,
            name=name,
            algorithm=algorithms,
            tune="ndcg",
            split={"name": "file", "path": f"{name}.csv"},
            metrics="ndcg",
        )
    tuning = read("tuning")
    pd.testing.assert_frame_equal(tuning, read("tuning", "other"))
    assert read("summary").ndcg[0] != read("summary", "other").ndcg[0]
    assert read("summary").algorithm.tolist() == ["ease", "item-knn", "popular"]
    assert tuning.index[tuning.chosen].tolist() == tuning.groupby("algorithm").validation.idxmax().tolist()
    assert json.loads(Path("results/mine/manifest.json").read_text())["tuned"][0]["tried"] == "ease-regularisation=30.0"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("tune: ndcg", "nothing to choose"),
        ("seed: []", "the list is empty"),
        ("algorithm: {name: ease, regularisation: []}", "regularisation: the list is empty"),
        ("algorithm: {name: ease, regularisation: [1, -1]}", "greater than 0"),
        ("top_n: [5, 0]", "'0' is not valid"),
        ("{seed: [1, 2], study: curiosity}", "takes one seed"),
        ("{metrics: ndcg, study: feedback}", "use a replay"),
        (
            f"algorithm: {{name: als, factors: {list(range(1, 200))}, iterations: {list(range(1, 200))}}}",
            "the limit is 10,000",
        ),
    ],
)
def test_lists_that_cannot_be_honoured_are_refused(cli, keys, message):
    Path("bad.yaml").write_text(
        f"{{dataset: demo, {keys.removeprefix('{').removesuffix('}') if keys[0] == '{' else keys}}}"
    )
    assert message in cli("run", "bad.yaml", status=2).stderr


def test_sampled_candidates_are_never_set_against_a_file_silently(cli, files):
    algorithms = ["ease", {"name": "lists", "path": "lists.csv"}]
    assert "Not like for like" in run(cli, algorithm=algorithms, candidates=20).stdout
    assert "Not like for like" not in run(cli, algorithm=algorithms).stdout


def test_a_replay_measures_accuracy_against_the_period_that_follows(cli, files, small):
    run(cli, "run", study={"name": "replay", "period": "quarter"}, metrics=["precision", "coverage"], seed=[1, 2])
    july, october = (pd.Timestamp(day).timestamp() for day in ("2024-07-01", "2024-10-01"))
    lists = read("lists/audience_cosine_ease").query(f"timestamp == {july} and seed == 1")
    chosen = small[0].query(f"{july} <= timestamp < {october} and user_id in @lists.user_id")
    row = read("periods").set_index("period").loc["2024Q3"]
    assert row.precision_users == chosen.user_id.nunique()
    assert row.precision == pytest.approx(
        len(lists.merge(chosen, on=["user_id", "item_id"])) / 10 / row.precision_users
    )
    assert {"bubble_depth", "homogeneity", "coverage"} <= set(row.index)


def test_a_saved_split_gives_score_the_numbers_of_the_study(cli, files):
    run(cli, "evaluate", split={"name": "k-fold", "folds": 2}, save_split=True, metrics=["ndcg"])
    split = Path("results/mine/split/fold-2")
    lists = read("lists/audience_cosine_ease").query("fold == 2").drop(columns="fold")
    scored = score(split / "training.csv", lists, held_out=split / "held_out.csv", limits="greedy").summary
    measures = ["mean", "bubble_depth", "homogeneity", "ndcg"]
    assert scored[measures].iloc[0].tolist() == pytest.approx(
        read("runs").query("fold == 2")[measures].iloc[0].tolist()
    )
