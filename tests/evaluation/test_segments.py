import json
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks.simulated import World
from surprise_cli.evaluation.segments import segment_findings


@pytest.fixture(scope="module")
def audited():
    """Users of the `app` get tighter lists, and so do light users, whom `plan` merely follows."""
    world = World(0, users=800)
    rng = np.random.default_rng(0)
    sizes = world.known.sum(axis=1)
    users = pd.DataFrame(
        {"user_id": range(800), "device": rng.choice(["app", "web"], 800), "age": rng.integers(18, 80, 800)}
    )
    users["plan"] = np.where(np.log(sizes) + rng.normal(0, 0.3, 800) < 2.8, "free", "paid")
    users["town"] = ["big"] * 790 + list("abcdefghij")
    near = 0.2 + 0.2 * (users.device == "app").to_numpy() + 0.4 * (sizes < 16)
    lists = world.lists(near=near[:, None])
    return world.evaluator().score(lists, segments=users.drop(index=range(20))), users, lists


def test_each_segment_is_tested_against_the_rest_with_holms_correction(audited):
    result, users, lists = audited
    found = result.segments.set_index(["attribute", "segment", "measure"]).sort_index()
    is_app = ((users.device == "app") & (users.index >= 20)).to_numpy()
    depth = result.users.bubble_depth
    row = found.loc["device", "app", "bubble_depth"]
    assert (row.users, row["mean"]) == pytest.approx((is_app.sum(), depth[is_app].mean()))
    assert row.p == pytest.approx(stats.ttest_ind(depth[is_app], depth[~is_app], equal_var=False).pvalue)
    np.testing.assert_allclose(found.p_holm.dropna(), multipletests(found.p.dropna(), method="holm")[1])
    unknown = lists.item_id.to_numpy().reshape(800, -1)[:20]
    assert found.loc["device", "(unknown)", "homogeneity"]["mean"] == pytest.approx(oracles.homogeneity(unknown))


def test_numbers_are_cut_into_ranges_and_small_segments_are_put_together(audited):
    labels = audited[0].segments.groupby("attribute").segment.unique()
    assert list(labels["town"]) == ["big", "(unknown)", "(others)"]
    assert len(labels["history size"]) == 4 and labels["age"][1].startswith("18 to ")


def test_a_gap_that_history_size_explains_is_said_to_be_so(audited):
    segments = audited[0].segments.query("measure == 'bubble_depth'")
    depth = segments.set_index(["attribute", "segment"]).sort_index()
    assert (depth.loc[[("plan", "free"), ("device", "app")]].p_holm < 0.001).all()
    assert depth.explained_by_history["plan", "free"] and not depth.explained_by_history["device", "app"]
    assert (depth.loc["age"].p_holm > 0.05).all()
    said = {sentence.split(" (")[0]: sentence for sentence in segment_findings(segments)}
    assert "History size explains" in said["plan free"] and "still" in said["device app"]


def test_segments_reach_the_terminal_the_json_and_the_page(cli, files):
    pd.DataFrame({"user_id": range(1, 61), "shop": ["north", "south"] * 30}).to_csv("users.csv", index=False)
    given = "score --ratings ratings.csv --lists lists.csv --segments users.csv --report audit.html".split()
    assert "north" in cli(*given).stdout and "north" in Path("audit.html").read_text()
    assert {row["attribute"] for row in json.loads(cli(*given, "--json").stdout)["segments"]} == {
        "history size",
        "shop",
    }
