"""Each kind of system, broken ones above all, gets its own words."""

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


def answers(result):
    return [finding.answer for finding in result.verdict.findings]


def test_a_tailored_system_is_set_against_users_own_choices_in_taste_and_in_content(shop):
    evaluator, training, held = shop
    lists = evaluator.recommend({"name": "puresvd", "rank": 20})
    result = evaluator.score(lists)
    assert answers(result)[:3] == ["Yes, closer than they keep themselves"] * 2 + ["Mostly not"]
    assert "in taste?" in str(result.verdict) and "they share topics" in str(result.verdict)
    assert result.verdict.cautions == ()
    own = result.summary.set_index("system").bubble_depth["own choices"]
    assert (
        own == evaluator.evaluate(held[["user_id", "item_id"]], ["bubble_depth"], drop_unknown=True).bubble_depth.mean()
    )
    blind = score(training, lists)
    assert "Yes" not in answers(blind)[0]


def test_bestsellers_are_not_a_deep_bubble_but_the_same_for_everyone(shop):
    result = shop[0].score(shop[0].recommend("popular"))
    assert answers(result)[:3] == ["No, the lists are hardly tailored to it"] * 2 + ["Largely, yes"]
    assert "mostly its obscurity" in str(result.verdict)


@pytest.mark.parametrize("fault", ["random", "wrong users"])
def test_a_broken_system_is_not_told_that_all_is_well(shop, fault):
    lists = shop[0].recommend("random" if fault == "random" else "als")
    if fault == "wrong users":
        lists["user_id"] = lists.user_id % 400 + 1
    cautions = " ".join(shop[0].score(lists).verdict.cautions)
    assert "Nothing shows that these lists are personalised" in cautions
    assert ("than random lists" in cautions) == (fault == "random")


def test_known_items_show_tailoring_only_beyond_chance(shop):
    evaluator, training, _ = shop
    bestsellers = dict.fromkeys(training.user_id, training.item_id.value_counts().index[:10])
    result = evaluator.score(long_form(bestsellers))
    assert result.summary.bubble_depth[0] > 0.3 and answers(result)[0] == "No, the lists are hardly tailored to it"
    buy_again = training.groupby("user_id").head(10)[["user_id", "item_id"]]
    assert answers(evaluator.score(buy_again))[0] == "Yes, closer than they keep themselves"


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
