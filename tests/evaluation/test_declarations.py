"""A measure from outside the package gets all that a built-in one gets, from its declaration alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.simulated import MONTH, START, World
from surprise_cli import Evaluator, Metric, write_report
from surprise_cli.evaluation import measuring
from surprise_cli.metrics import METRICS


class ScrollDepth(Metric):
    """The mean position of a list's items in the catalogue."""

    name = "scroll-depth"  # Nothing may be read into a name.

    def evaluate(self, context):
        return context.listed.means(context.listed.values.astype(float))


class Early(Metric):
    name = "early"
    higher_is_better = False
    bounds = 0, 1
    by_block = True
    question = "Are the lists drawn from the front of the catalogue?"
    worsening = "the lists keep to the front of the catalogue"
    caption = "The share of a list from the first hundred items."

    def evaluate(self, context):
        return context.listed.means(context.listed.values < 100)


class Reach(Metric):
    name = "reach"

    def evaluate(self, context):
        return len(np.unique(context.listed.values))


MINE = [ScrollDepth(), Early(), Reach()]


@pytest.fixture(scope="module")
def world():
    """The evaluator; lists from the whole catalogue, and from its front; and the users' plans."""
    world = World(0)
    wide = world.lists()
    front = wide.assign(item_id=np.concatenate([np.flatnonzero(~known)[:10] for known in world.known]))
    users = pd.DataFrame({"user_id": range(362), "plan": ["free", "paid"] * 181})
    return world.evaluator(), wide, front, users


def test_it_is_in_the_summary_the_segments_the_verdict_and_the_page(world):
    evaluator, wide, _, users = world
    result = evaluator.score(wide, metrics=MINE, segments=users)
    depths = wide.groupby("user_id").item_id.mean()
    found = result.summary.loc[0, ["scroll_depth_low", "scroll_depth_high"]]
    assert tuple(found) == pytest.approx(stats.ttest_1samp(depths, 0).confidence_interval())

    paid = result.segments.query("segment == 'paid'").set_index("measure")
    assert paid["mean"].scroll_depth == pytest.approx(depths[1::2].mean())
    assert paid.p.scroll_depth == pytest.approx(stats.ttest_ind(depths[1::2], depths[::2], equal_var=False).pvalue)
    assert paid["mean"].reach == wide.item_id[wide.user_id % 2 == 1].nunique()

    assert f"{Early.question} {(wide.item_id < 100).mean():.2f}." in str(result.verdict)
    write_report(result, "page.html")
    page = Path("page.html").read_text()
    assert all(text in page for text in ("scroll depth", "The mean position of a list", Early.caption, Early.question))


@pytest.mark.parametrize("name", ["scroll-depth", "early", "reach"])
def test_a_gate_knows_which_way_is_worse(world, name):
    evaluator, wide, front, _ = world
    gated = {"metrics": MINE, "max_worse": {name: 0.1}, "yardsticks": False}
    assert evaluator.score(front, baseline=wide, **gated).gate.passed is False
    assert evaluator.score(wide, baseline=front, **gated).gate.passed


def test_drift_tracks_it_and_raises_the_alarm_only_if_it_declares_one(world):
    evaluator, wide, front, users = world
    log = pd.concat([wide.assign(timestamp=START), front.assign(timestamp=START + MONTH)])
    result = evaluator.drift(log, metrics=MINE, segments=users, max_drop=0.1)
    assert result.periods.scroll_depth.tolist() == pytest.approx([wide.item_id.mean(), front.item_id.mean()])
    assert result.periods.reach.tolist() == [wide.item_id.nunique(), front.item_id.nunique()]
    assert (result.segments.query("measure == 'scroll_depth'").change < -100).all()
    assert "early" in result.verdict.worsened and "scroll_depth" not in result.verdict.worsened
    assert Early.worsening in result.verdict.headline and "Scroll depth is" in str(result.verdict)
    write_report(result, "page.html")
    assert "scroll depth" in Path("page.html").read_text()


def test_reranking_gives_it_before_and_after(world):
    evaluator, wide, _, _ = world
    result = evaluator.rerank(wide, weight=1, top_n=3, metrics=MINE)
    row = result.summary.set_index("measure").loc["scroll_depth"]
    expected = wide.groupby("user_id").head(3).item_id.mean(), result.lists.item_id.mean()
    assert (row.before, row.after) == pytest.approx(expected)


def test_the_command_tracks_a_metric(cli, files, small, small_lists):
    later = small[0].timestamp.max() + np.array([1, 1 + MONTH])
    pd.concat(small_lists.assign(timestamp=time) for time in later).to_csv("log.csv", index=False)
    given = "drift", "--ratings", "ratings.csv", "--lists", "log.csv", "--metric"
    assert "novelty" in cli(*given, "novelty", "--out", "drift.csv").stdout
    assert pd.read_csv("drift.csv").novelty_change[1] == 0
    assert "replay" in cli(*given, "ndcg", status=2).stderr


def test_no_built_in_measure_depends_on_how_the_lists_fall_into_blocks(small, small_lists, monkeypatch):
    held = small[0].sample(frac=0.2, random_state=0)
    lists = small_lists[small_lists["rank"] <= 2 + small_lists.user_id // 20]

    def scored():
        evaluator = Evaluator(small[0].drop(held.index), held_out=held, items=small[1])
        return evaluator.score(lists, metrics=list(METRICS.members), drop_unknown=True)

    whole = scored()
    monkeypatch.setattr(measuring, "LISTS_A_BLOCK", 7)
    in_blocks = scored()
    pd.testing.assert_frame_equal(in_blocks.users, whole.users)
    pd.testing.assert_frame_equal(in_blocks.summary, whole.summary)
