"""Each kind of system, broken ones above all, gets its own words."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import long_form, table

from surprise_cli import Evaluator, score
from surprise_cli.datasets.synthetic import generate


@pytest.fixture(scope="module")
def shop():
    ratings, items = generate()
    is_held = np.random.default_rng(0).random(len(ratings)) < 0.2
    return Evaluator(ratings[~is_held], held_out=ratings[is_held], items=items), ratings[~is_held], ratings[is_held]


def answers(result, question):
    return [finding.answer for finding in result.verdict.findings if finding.question.startswith(question)]


def test_the_answer_comes_first_with_its_size_and_a_next_step_and_needs_nothing_held_out(shop):
    evaluator, training, _ = shop
    lists = evaluator.recommend({"name": "puresvd", "rank": 20})
    result = evaluator.score(lists)
    row = result.users[["list_concentration", "history_concentration"]].mean()
    listed, own = 10 / (1 + 9 * row)
    size = f"lists span {listed:.1f} interests, where these people's histories span {own:.1f}"
    assert str(result.verdict).startswith(f"Narrow. In taste, {size}.")
    assert "need not be harmful" in result.verdict.next_step and "their own runs of ten" in str(result.verdict)
    assert answers(result, "Are the lists personalised") == ["Yes"] * 2 and result.verdict.cautions == ()
    assert "by themselves" not in str(result.verdict) and "own choices" in result.summary.system.tolist()
    assert score(training, lists).verdict.reasons[0] == result.verdict.reasons[0]


def test_the_terminal_the_json_and_the_summary_for_a_pull_request_lead_with_the_answer(shop, cli):
    shop[1].to_csv("train.csv", index=False)
    shop[0].recommend("popular").to_csv("top.csv", index=False)
    given = "score", "--ratings", "train.csv", "--lists", "top.csv", "--limits", "greedy"
    assert cli(*given, "--markdown", "pr.md").stdout.startswith("The verdict on top: Same for everyone, ")
    assert Path("pr.md").read_text().splitlines()[2].startswith("**top: Same for everyone, ")
    printed = json.loads(cli(*given, "--json").stdout)
    assert next(iter(printed.items())) == ("outcome", "same for everyone")
    assert "not personalised" in printed["verdicts"][0]["outcomes"] and {"breadth", "locked_in"} < set(printed)


@pytest.mark.parametrize("fault", ["random", "wrong users"])
def test_a_broken_system_is_not_told_that_all_is_well(shop, fault):
    lists = shop[0].recommend("random" if fault == "random" else "als")
    if fault == "wrong users":
        lists["user_id"] = lists.user_id % 400 + 1
    verdict = shop[0].score(lists).verdict
    assert "not personalised" in verdict.outcomes and "open" not in verdict.outcomes
    assert ("than random lists" in " ".join(verdict.cautions)) == (fault == "random")


def test_known_items_show_tailoring_only_beyond_chance(shop):
    evaluator, training, _ = shop
    bestsellers = dict.fromkeys(training.user_id, training.item_id.value_counts().index[:10])
    result = evaluator.score(long_form(bestsellers))
    assert result.summary.bubble_depth[0] > 0.3 and answers(result, "Are the lists personalised")[0] == "No"
    assert "mostly its obscurity" in str(result.verdict)
    buy_again = training.groupby("user_id").head(10)[["user_id", "item_id"]]
    assert answers(evaluator.score(buy_again), "Are the lists personalised")[0] == "Yes"


def test_known_items_are_reported_and_can_be_left_out(shop):
    evaluator, training, _ = shop
    fresh = evaluator.recommend("ease", top_n=3)
    again = training.groupby("user_id").head(1)[["user_id", "item_id"]].assign(rank=4)
    mixed = pd.concat([fresh[list(again)], again])
    result = evaluator.score(mixed)
    assert result.summary.already_known[0] == 0.25 and "25% of the listed items were already known" in str(
        result.verdict
    )
    new = evaluator.score(mixed, new_only=True)
    pd.testing.assert_frame_equal(new.users, evaluator.score(fresh).users)
    assert "25% of the listed items were already known, and are left out" in str(new.verdict)


def test_limits_that_coincide_give_no_score_and_a_list_below_them_scores_0():
    items = table(enumerate("aabbcd"), "item_id genres")
    ratings = long_form({1: [0, 2, 4, 5], 2: [0, 1], 3: [0, 1]})
    result = score(ratings, long_form({1: [0], 2: [0], 3: [4]}), items=items, model="topics")
    np.testing.assert_array_equal(result.users.normalised_surprise, [np.nan, 0, np.nan])
    assert result.left_out["lists"]["lists_whose_limits_coincide"] == 2 and result.summary.users[0] == 1
    assert "67% of the users have no normalised surprise" in str(result.verdict)


def test_titles_stand_in_for_content_and_vectors_get_taste_beside_them(small, small_lists):
    ratings, items = small
    assert "their titles share words" in str(score(ratings, small_lists, items=items[["item_id", "title"]]).verdict)
    vectors = items.item_id, np.random.default_rng(0).random((len(items), 3))
    by_vectors, by_taste = (
        score(ratings, small_lists, vectors=vectors, model=model).users for model in (None, "audience")
    )
    np.testing.assert_allclose(by_vectors.taste_depth, by_taste.bubble_depth)
    np.testing.assert_allclose(by_vectors.bubble_depth, by_taste.content_depth)
