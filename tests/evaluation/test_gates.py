import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import zoo
from surprise_cli import ConfigError, Evaluator
from surprise_cli.datasets.synthetic import generate

SCORE = "score --ratings train.csv --held-out test.csv --limits greedy".split()


@pytest.fixture(scope="module")
def tables():
    ratings = generate()[0]
    held = ratings.sample(frac=0.2, random_state=0)
    evaluator = Evaluator(ratings.drop(held.index))
    lists = {name: evaluator.recommend(name) for name in ("als", "popular", "random")}
    return lists | {"train": ratings.drop(held.index), "test": held}


@pytest.fixture(autouse=True)
def saved(tables, in_an_empty_folder):
    for name, rows in tables.items():
        rows.to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    ("measure", "worse", "better"),
    [
        ("ndcg", "random", "als"),
        ("hit-rate", "random", "als"),
        ("normalised_surprise", "als", "random"),
        ("bubble_depth", "als", "popular"),
        ("homogeneity", "popular", "als"),
        ("average_popularity", "popular", "random"),
        ("coverage", "popular", "als"),
        ("gini", "popular", "als"),
    ],
)
def test_each_measure_knows_which_way_is_worse(cli, measure, worse, better):
    def gate(new, old, allowed, status):
        return cli(
            *SCORE,
            "--lists",
            f"{new}.csv",
            "--baseline",
            f"{old}.csv",
            "--max-worse",
            f"{measure}={allowed}",
            status=status,
        )

    assert measure.replace("-", "_") in gate(worse, better, 0.02, 3).stderr
    gate(better, worse, 0, 0)
    gate(worse, better, 1000, 0)


def spoilt(tables, users, source="random"):
    """ALS's lists, but that these users get others."""
    return pd.concat([tables["als"].query("user_id not in @users"), tables[source].query("user_id in @users")])


@pytest.fixture(scope="module")
def evaluator(tables):
    return Evaluator(tables["train"], held_out=tables["test"], limits="greedy")


def gate_of(evaluator, new, old, **options):
    return evaluator.score(new, baseline=old, yardsticks=False, **options).gate


def test_a_loss_that_may_lie_beyond_the_margin_is_inconclusive_and_says_how_many_users_it_needs(cli, tables):
    spoilt(tables, range(1, 4)).to_csv("new.csv", index=False)
    given = *SCORE, "--lists", "new.csv", "--baseline", "als.csv", "--max-worse"
    said = cli(*given, "ndcg=0.003", "--json", "--markdown", "pr.md", "--report", "page.html", status=1)
    gate = json.loads(said.stdout)["gate"]
    assert (gate["outcome"], gate["exit_status"]) == ("inconclusive", 1) and gate["users_needed"] > 400
    assert f"About {gate['users_needed']:,} users" in said.stderr
    assert f"**{gate['headline']}**" in Path("pr.md").read_text()
    assert f"<h1>{gate['headline']}</h1>" in Path("page.html").read_text()
    assert "a margin of 0 passes only" in cli(*given, "ndcg=0", status=1).stderr
    assert cli(*given, "ndcg=0.02").stdout.startswith("The gate passed.")


def test_no_small_panel_passes_with_half_of_its_lists_made_random(evaluator, tables):
    for seed in range(20):
        panel = np.random.default_rng(seed).permutation(400)[:32] + 1
        new, old = (lists[lists.user_id.isin(panel)] for lists in (spoilt(tables, panel[:16]), tables["als"]))
        assert not gate_of(evaluator, new, old, max_worse={"ndcg": 0.005}).passed


def test_a_few_broken_users_who_happen_to_lose_nothing_are_no_evidence(evaluator, tables):
    ndcg = evaluator.evaluate(tables["als"], ["ndcg"]).merge(
        evaluator.evaluate(tables["random"], ["ndcg"]), on="user_id"
    )
    new = spoilt(tables, ndcg.query("ndcg_x == ndcg_y == 0").user_id[:3].tolist())
    (check,) = gate_of(evaluator, new, tables["als"], max_worse={"ndcg": 0.001}).checks
    assert check.worse_by.mean == 0 and check.passed is None


def test_a_relative_margin_is_a_share_of_the_baseline(evaluator, tables):
    result = evaluator.score(spoilt(tables, range(1, 81)), baseline=tables["als"], max_worse={"ndcg": "2%"})
    assert result.gate.checks[0].threshold == pytest.approx(0.02 * result.summary.ndcg[1])
    assert result.gate.exit_status == 3
    assert gate_of(evaluator, spoilt(tables, range(1, 81)), tables["als"], max_worse={"ndcg": "40%"}).passed


@pytest.mark.parametrize("fault", ["other ids", "ids that match by accident"])
def test_held_out_ids_that_hardly_match_pass_nothing(tables, fault):
    held = tables["test"].copy()
    if fault == "other ids":
        held["item_id"] += 10_000 * (np.arange(len(held)) % 50 > 0)
    else:
        held["item_id"] = tables["train"].item_id.value_counts().index[-40:][held.item_id % 40]
    evaluator = Evaluator(tables["train"], held_out=held, limits="greedy")
    gate = gate_of(evaluator, tables["random"], tables["als"], max_worse={"ndcg": 0.02}, drop_unknown=True)
    assert gate.exit_status == 1 and "ids" in gate.reasons[0]


def test_narrowness_passes_nothing_where_the_histories_show_no_taste(tables):
    evaluator = Evaluator(zoo.with_items_shuffled(tables["train"]), limits="greedy")
    gate = gate_of(evaluator, tables["random"], tables["als"], max_worse={"narrowness": 0.1})
    assert gate.passed is None and "show no taste" in gate.reasons[0]


def test_a_measure_of_the_whole_system_is_compared_on_everyone_served(evaluator, tables):
    """The old users keep their lists, and new ones all get bestsellers."""
    new, old = spoilt(tables, range(151, 401), "popular"), tables["als"].query("user_id <= 150")
    result = evaluator.score(new, baseline=old, max_worse={"homogeneity": 0.05, "gini": 1})
    rises = (result.summary.loc[0, ["homogeneity", "gini"]] - result.summary.loc[1, ["homogeneity", "gini"]]).tolist()
    assert [check.worse_by.mean for check in result.gate.checks] == pytest.approx(rises)
    assert result.comparisons.homogeneity_difference[0] == pytest.approx(rises[0]) and result.gate.exit_status == 3


def test_a_broken_group_fails_the_gate_by_name_though_the_mean_hides_it(evaluator, tables):
    users = pd.DataFrame({"user_id": range(1, 401), "device": ["tv"] * 40 + ["web"] * 360})
    new = spoilt(tables, range(1, 41))
    assert gate_of(evaluator, new, tables["als"], max_worse={"ndcg": 0.05}).passed
    gate = gate_of(evaluator, new, tables["als"], max_worse={"ndcg": 0.05, "coverage": 1}, segments=users)
    assert gate.exit_status == 3 and len(gate.reasons) == 1 and "for device tv" in gate.reasons[0]
    assert gate_of(evaluator, tables["als"], tables["als"], max_worse={"ndcg": 0}, segments=users).passed


def test_the_arms_of_an_ab_test_come_from_two_files_or_from_one(cli, tables):
    control, same, broken = (
        tables[name].query(f"user_id % 2 == {n}") for name, n in (("als", 0), ("als", 1), ("random", 1))
    )
    control.to_csv("control.csv", index=False)
    same.to_csv("same.csv", index=False)
    pd.concat([control.assign(arm="old"), broken.assign(arm="new")]).to_csv("arms.csv", index=False)
    gated = *SCORE, "--max-worse", "ndcg=0.1", "--max-worse", "coverage=0.1"
    two_files = *gated, "--lists", "same.csv", "--baseline", "control.csv"
    assert "pass --unpaired" in cli(*two_files, status=1).stderr
    cli(*two_files, "--unpaired")
    assert "'old'" in cli(*gated, "--lists", "arms.csv", "--column", "system=arm", "--unpaired", status=2).stderr
    assert (
        "new against old, ndcg"
        in cli(
            *gated, "--lists", "arms.csv", "--column", "system=arm", "--unpaired", "--baseline", "old", status=3
        ).stderr
    )


def test_arms_with_unlike_histories_pass_nothing_and_are_compared_at_equal_sizes(evaluator, tables):
    sizes = tables["train"].groupby("user_id").size()
    light = sizes.index[np.log(sizes) + np.random.default_rng(0).normal(0, 0.4, 400) < np.log(sizes.median())]
    new, old = tables["als"].query("user_id in @light"), tables["als"].query("user_id not in @light")
    result = evaluator.score(new, baseline=old, unpaired=True, max_worse={"ndcg": 0.02})
    assert result.gate.passed is None and "histories are not alike" in result.gate.reasons[0]
    raw, adjusted = result.summary.ndcg[0] - result.summary.ndcg[1], result.comparisons.iloc[0]
    assert raw < -0.04 and adjusted.ndcg_ci_low < 0 < adjusted.ndcg_ci_high and len(light)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda lists: lists.query("user_id <= 3"), "Only 3 users are scored"),
        (
            lambda lists: lists.assign(user_id=lists.user_id + 1000 * (lists.user_id > 300)),
            "100 of the 400 listed users",
        ),
        (
            lambda lists: lists.assign(item_id=lists.item_id.where(lists.user_id <= 300, -1)),
            "100 of the 400 listed users",
        ),
        (
            lambda lists: lists.assign(item_id=lists.item_id + 1000 * (lists["rank"] > 2)),
            "80% of the listed items are outside",
        ),
    ],
)
def test_no_gate_passes_on_too_little(cli, tables, broken, message):
    broken(tables["als"]).to_csv("new.csv", index=False)
    given = *SCORE, "--lists", "new.csv", "--drop-unknown"
    failed = cli(*given, "--fail-under", 0, "--json", status=1)
    assert message in failed.stderr and json.loads(failed.stdout)["passed"] is None
    cli(*given)


def test_a_deliberate_panel_or_sample_passes(cli, tables):
    tables["als"].query("user_id <= 40").to_csv("panel.csv", index=False)
    cli(*SCORE, "--lists", "panel.csv", "--fail-under", 0.01)
    cli(*SCORE, "--lists", "als.csv", "--fail-under", 0.01, "--users", 40)
    cli(*SCORE, "--lists", "panel.csv", "--fail-under", 0.01, "--min-users", 41, status=1)


def test_a_baseline_must_be_comparable(cli, tables):
    given = *SCORE, "--lists", "new.csv", "--baseline", "als.csv"
    tables["als"].query("rank <= 5").to_csv("new.csv", index=False)
    assert "differ in length" in " ".join(cli(*given).stdout.split())
    assert "--top-n" in cli(*given, "--max-worse", "ndcg=1", status=1).stderr
    cli(*given, "--max-worse", "ndcg=0", "--top-n", 5)
    tables["als"].query("user_id <= 200").to_csv("new.csv", index=False)
    assert "no list for 200 of the baseline's 400" in cli(*given, "--max-worse", "ndcg=1", status=1).stderr
    tables["als"].to_csv("new.csv", index=False)
    tables["test"].query("user_id <= 5").to_csv("test.csv", index=False)
    assert "Only 5 users are compared on ndcg" in cli(*given, "--max-worse", "ndcg=1", status=1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-worse ndcg=0.1", "needs --baseline"),
        ("--baseline als.csv --max-worse ndgc=0.1", "Did you mean 'ndcg'"),
        ("--baseline als.csv --max-worse ndcg", "MEASURE=X"),
        ("--baseline als.csv --max-worse ndcg=nan", "not valid"),
        ("--baseline als.csv --max-worse ndcg=-1", "not valid"),
        ("--baseline als.csv --max-worse ndcg=1 --max-worse ndcg=0", "given twice"),
        ("--baseline als.csv --max-worse hit-rate=1 --max-worse hit_rate=0", "given twice"),
    ],
)
def test_a_gate_that_could_not_act_is_refused(cli, options, message):
    assert message in cli(*SCORE, "--lists", "als.csv", *options.split(), status=2).stderr


def test_a_gate_judges_a_metric_with_the_parameters_that_it_was_given(tables):
    evaluator = Evaluator(tables["train"], limits="greedy")
    gated = {"baseline": tables["random"], "max_worse": {"long-tail-share": 0.01}, "yardsticks": False}
    result = evaluator.score(tables["popular"], metrics=[{"name": "long-tail-share", "head": 0.6}], **gated)
    assert not result.gate.passed
    assert [name for name in result.users if "long_tail" in name] == ["long_tail_share_head=0.6"]
    with pytest.raises(ConfigError, match="could be any of"):
        evaluator.score(tables["popular"], metrics=[{"name": "long-tail-share", "head": [0.5, 0.6]}], **gated)


def test_coverage_is_gated_on_everyone_under_a_sample_and_at_one_size_between_arms(evaluator, tables):
    result = evaluator.score(tables["als"], baseline=tables["random"], max_worse={"coverage": "20%"}, users=40)
    assert result.gate.checks[0].worse_by.mean == pytest.approx(result.summary.coverage[1] - result.summary.coverage[0])
    small, large = tables["random"].query("user_id <= 40"), tables["random"].query("user_id > 40")
    (check,) = gate_of(evaluator, small, large, max_worse={"coverage": "20%"}, unpaired=True).checks
    assert check.threshold == pytest.approx(0.2 * (1 - np.exp(-400 / 584)), rel=0.1)


def test_a_small_group_that_gets_no_lists_does_not_pass_unnamed(evaluator, tables):
    users = pd.DataFrame({"user_id": range(1, 401), "country": ["fr"] * 15 + ["de"] * 385})
    gated = {"max_worse": {"ndcg": 0.05, "coverage": 0.5}, "segments": users, "min_users": 15}
    gate = gate_of(evaluator, tables["als"].query("user_id > 15"), tables["als"], **gated)
    assert gate.passed is None and "for country fr: only 0 of the baseline's 15" in gate.reasons[0]


def test_lists_that_echo_the_history_pass_no_gate_on_narrowness(evaluator, tables):
    echo = tables["train"].groupby("user_id").head(10)[["user_id", "item_id"]]
    gate = gate_of(evaluator, echo, tables["als"], max_worse={"narrowness": 0.02})
    assert gate.passed is None and "already known" in gate.reasons[0]
