import json
from pathlib import Path

import pandas as pd
import pytest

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


def test_a_loss_that_is_not_significant_passes_and_says_so(cli, tables):
    hit = tables["als"].merge(tables["test"][["user_id", "item_id"]]).user_id[0]
    new = pd.concat([tables["als"].query(f"user_id != {hit}"), tables["random"].query(f"user_id == {hit}")])
    new.to_csv("new.csv", index=False)
    said = cli(*SCORE, "--lists", "new.csv", "--baseline", "als.csv", "--max-worse", "ndcg=0", "--markdown", "pr.md")
    assert "but not significantly" in " ".join(said.stdout.split())
    assert "**The gate passed.**" in Path("pr.md").read_text() and "| als | 400 |" in Path("pr.md").read_text()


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
