"""One worked example for every metric."""

import numpy as np
import pytest
from helpers import ROOT, long_form, table

import surprise_cli
from surprise_cli.metrics import METRICS

# User 1 knows a and b. Five users in all: a has 4 raters, b 2, c 2, d 1, and e none.
RATINGS = long_form({1: "ab", 2: "ac", 3: "acd", 4: "a", 5: "b"})
GIVEN = {
    "vectors": (list("abcde"), np.array([[1.0, 0], [0, 1], [1, 1], [-1, 0], [3, 4]])),
    "items": table(zip("abcde", ["x|y", "x", "x|y|z", "y|z", "z"], strict=True), "item_id genres"),
    "held_out": table([(1, "d"), (1, "e"), (1, "elsewhere")]),
    "primitive": long_form({1: "eca"}),
}
HALF = np.sqrt(0.5)
SIMILARITY = {"c": HALF, "d": -0.5, "e": 0.7}


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        # The list c, d, e has Pr = 1, 2/3, 1/3, against Pr* = 2/3, 0, 1.
        ("murakami", (SIMILARITY["c"] / 3 + 2 / 3 * SIMILARITY["d"]) / 3),
        ({"name": "murakami", "relevance": "held-out"}, 2 / 3 / 3),
        ("ge", 1),  # Only d is not obvious, and it was held out.
        ({"name": "ge", "relevance": "similarity"}, -0.5),
        # The pairs xy, xz and yz overlap by 2/4, 1/5 and 2/4; e has no pair.
        ("akiyama", (3 / (0.5 + 0.2 + 0.5) + 2 / 0.5) / 2),
        ({"name": "adamopoulos", "threshold": 0.2}, 1 / 3),
        ({"name": "adamopoulos", "threshold": 0.5}, 0),
        ("zhang", sum(SIMILARITY.values()) / 3),
        ("kaminskas", ((1 - HALF) / 2 + 0.5 + 0.1) / 3),
        ("kaminskas-npmi", (np.log(0.4 / 0.32) / -np.log(0.4) + np.log(0.2 / 0.16) / -np.log(0.2) - 1) / 3),
        ("recall", 2 / 3),
        ("ndcg", (1 / np.log2(3) + 0.5) / (1 + 1 / np.log2(3) + 0.5)),
        ("novelty", (np.log2(2.5) + 2 * np.log2(5)) / 3),
        ("diversity", ((1 + HALF) / 2 + (1 - 1.4 * HALF) / 2 + 0.8) / 3),
        ("coverage", 3 / 5),
    ],
)
@pytest.mark.parametrize("memory", ["2GB", 1000])
def test_worked_example(metric, expected, memory):
    lists = long_form({1: "cde"})
    found = surprise_cli.evaluate(RATINGS, lists, [metric], memory=memory, **GIVEN)
    assert found.iloc[0, 1] == pytest.approx(expected, abs=1e-6)
    assert (
        surprise_cli.score(RATINGS, lists, metrics=[metric], yardsticks=False, **GIVEN).summary[found.columns[1]][0]
        == found.iloc[0, 1]
    )


def test_a_repeat_is_one_hit_and_a_user_with_nothing_held_out_has_no_accuracy():
    found = surprise_cli.evaluate(RATINGS, long_form({1: "dd", 2: "de"}), ["recall", "ndcg"], **GIVEN)
    assert found.recall[0] == pytest.approx(1 / 3) and found.loc[1, ["recall", "ndcg"]].isna().all()


def test_the_primitive_model_is_popular_by_default():
    options = GIVEN | {"primitive": "popular"}
    found = surprise_cli.evaluate(RATINGS, long_form({1: "ec"}), [{"name": "adamopoulos", "threshold": 0}], **options)
    assert found.iloc[0, 1] == 0.5  # Popular would list c and d.


@pytest.mark.parametrize("name", METRICS.members)
def test_the_manual_says_which_way_is_better(name):
    page = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    (row,) = (line for line in page.splitlines() if line.startswith(f"| `{name}` |"))
    assert ("| Lower |" not in row) == METRICS.members[name].higher_is_better
