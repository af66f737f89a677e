import json
from http.server import BaseHTTPRequestHandler
from itertools import combinations
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import helpers
import numpy as np
import pandas as pd
import pytest
from helpers import long_form, table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from surprise_cli import DataError, rerank
from surprise_cli.core.cache import Cache
from surprise_cli.core.store import Store
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.io.inputs.items import read_items
from surprise_cli.metrics.accuracy import recall
from surprise_cli.rerankers.curiosity import measures, wikipedia
from surprise_cli.rerankers.curiosity.counts import CorpusCounts
from surprise_cli.rerankers.curiosity.curves import fit_curves
from surprise_cli.rerankers.curiosity.method import by_gaps
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings

ITEMS = table(enumerate(["a|b", "a|b", "a|b|c", "c", "a", ""]), "item_id genres")
RATINGS = table([(1, 0, 10), (1, 3, 20), (1, 2, 20), (1, 1, 30), (2, 4, 1), (2, 5, 2)], "user_id item_id timestamp")


def model_of(ratings=RATINGS, **settings):
    return CuriosityModel.of(helpers.dataset(ratings, items=ITEMS), CuriositySettings(**settings), 0, Store())


def test_equations_1_to_5():
    model = model_of(forgetting=0.1)
    # Of 6 items, a is in 4, b in 3 and c in 2; ab in 3, ac and bc in 1. Each count gains a half.
    ab, ac = -np.log2(3.5 * 6 / (4.5 * 3.5)), -np.log2(1.5 * 6 / (4.5 * 2.5))
    np.testing.assert_allclose(model.objective.bits, [ab, ab, ac, 0, 0, 0])
    assert model.objective.pair[2].tolist() == [0, 2]
    # Items 2 and 3 share a second, so neither counts towards the other.
    zero = -ab / (ac - ab)
    np.testing.assert_allclose(model.past[:4], [0, np.exp(-0.1 * (1 + 0) / 2), zero, 0])
    later = model.stimuli(Lists(np.array([0, 1]), Ragged.of([2, 1], [4, 5, 2])))
    np.testing.assert_allclose(later, [zero * np.exp(-0.1 * 3), zero, np.exp(-0.1 / 2)])


def test_equations_6_to_8():
    listed = Ragged.from_padded(np.array([[1, 2, 3], [2, 1, 4], [5, 2, 6]]))
    hits = np.array([1, 0, 1, 0, 0, 1, 0, 0, 0], bool)
    np.testing.assert_array_equal(recall(listed, hits & (listed.places < 2), np.array([4, 1, 0])), [0.25, 0, np.nan])
    assert measures.dcc(listed, np.tile([0.5, 0.2, 0.9], 3), 2)[0] == pytest.approx(0.5 + 0.2 / np.log2(3))
    for k in (1, 2, 3):
        pairs = [len(set(listed[a][:k]) & set(listed[b][:k])) / k for a, b in combinations(range(3), 2)]
        assert measures.inter_user_similarity(listed, k) == pytest.approx(np.mean(pairs))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=2, max_size=12))
def test_equation_9_is_scipys_tau_b(pairs):
    x, y = np.array(pairs, float).T.copy()
    np.testing.assert_allclose(
        measures.kendall_tau(np.array([0, len(x)]), x, y)[0], stats.kendalltau(x, y).statistic, atol=1e-12
    )


def test_curves_are_scipys_fixed_support_fit():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 80, 60)
    history, x = (
        Ragged.of(lengths, np.zeros(lengths.sum())),
        rng.beta(*np.repeat(rng.lognormal(0.5, 1.2, (2, 60)), lengths, axis=1)),
    )
    curves = fit_curves(history, x)
    for u, part in enumerate(np.split(np.clip(x, 0.001, 0.999), history.starts[1:-1])):
        assert (curves.alpha[u], curves.beta[u]) == pytest.approx(stats.beta.fit(part, floc=0, fscale=1)[:2], rel=1e-4)
    low, high = curves.sweet_spot()
    np.testing.assert_allclose(np.diff(stats.beta.cdf([low, high], curves.alpha, curves.beta), axis=0), 0.5)
    assert ((low <= curves.prime) & (curves.prime <= high)).all()


def test_curves_without_a_peak_are_flagged():
    curves = fit_curves(Ragged.of([0, 3, 4], np.zeros(7)), np.array([0.3, 0.3, 0.3, 0, 0.01, 0.99, 1]))
    assert curves.flag.tolist() == ["no history", "constant stimulus", "no interior mode"]
    np.testing.assert_allclose(curves.prime, [np.nan, 0.3, 0.5])


def test_planted_primes_are_recovered_and_served():
    rng = np.random.default_rng(1)
    topics = [
        f"t{a}|t{b}" for a, b in (rng.choice(40, 2, replace=False, p=np.arange(1, 41) / 820) for _ in range(4000))
    ]
    items = table(enumerate(topics), "item_id genres")
    everything = table([(0, item, item) for item in range(4000)], "user_id item_id timestamp")
    level = CuriosityModel.of(
        helpers.dataset(everything, items=items), CuriositySettings(), 0, Store()
    ).objective.scaled
    primes = {1: 0.4, 2: 0.5, 3: 0.6}
    chosen = {
        user: {np.abs(level - x + rng.normal(0, 0.003, 4000)).argmin() for x in rng.beta(1 + 60 * p, 61 - 60 * p, 80)}
        for user, p in primes.items()
    }
    ratings = long_form(chosen).rename(columns={"rank": "timestamp"})
    result = rerank(
        ratings, long_form(dict.fromkeys(primes, range(100))), by="curiosity", weight=1, items=items, forgetting=0
    )
    np.testing.assert_allclose(result.curves().prime, list(primes.values()), atol=0.03)
    np.testing.assert_allclose(level[result.lists.query("rank == 1").item_id], list(primes.values()), atol=0.05)


@pytest.mark.parametrize(
    ("ratings", "fault"), [(RATINGS.assign(timestamp=0), "the same timestamp"), (RATINGS.iloc[:, :2], "no timestamps")]
)
def test_ratings_without_times_are_refused_unless_shuffled(ratings, fault):
    with pytest.raises(DataError, match=f"{fault}.*--untimed shuffle"):
        model_of(ratings)
    assert model_of(ratings, untimed="shuffle").times.tolist() == [0, 1, 2, 3, 0, 1]


def test_topics_under_other_ids_are_refused():
    with pytest.raises(DataError, match="same item ids"):
        rerank(RATINGS, long_form({1: [4, 5]}), by="curiosity", items=ITEMS.assign(item_id=list("uvwxyz")))


def test_the_weight_blends_two_ranks_and_ties_keep_the_base_order():
    lists, gaps = Lists(np.array([0]), Ragged.of([5], [9, 8, 7, 6, 5])), np.array([0.9, 0.2, 0.5, 0.2, 0.0])
    orders = [by_gaps(lists, gaps, weight, pool=4).items.values.tolist() for weight in (0, 0.5, 1)]
    assert orders == [[9, 8, 7, 6, 5], [8, 9, 7, 6, 5], [8, 6, 7, 9, 5]]


def test_the_study_has_controls_that_behave_as_controls(cli, files):
    cli(
        "run",
        "study.yaml",
        "--set",
        "study={name: curiosity, pool: 20, cutoffs: [20], weight: 0}",
        "--set",
        "distance=cosine",
    )
    found = (
        pd.read_csv("results/study/measures.csv")
        .set_index(["algorithm", "measure", "k", "variant"])
        .sort_index()
        .value["puresvd-rank=8"]
    )
    pd.testing.assert_series_equal(found.xs("base", level="variant"), found.xs("curiosity", level="variant"))
    assert found["recall", 20].nunique() == 1  # Every order holds the same 20.
    assert found["recall", 10, "base"] + found["recall", 10, "reversed"] == pytest.approx(found["recall", 20, "base"])
    assert found["tau", 0, "base"] == pytest.approx(-found["tau", 0, "reversed"])
    assert {"stimuli", "curves", "cutoffs", "personalisation", "tradeoff"} == {
        path.stem for path in Path("results/study/figures").iterdir()
    }


def test_a_corpus_counts_documents_that_mention_a_phrase():
    Path("corpus.txt").write_text("Science fiction and WAR, war.\n\nScience of war\nfiction\n")
    topics = read_items(table([(1, "science fiction|war")], "item_id genres")).topics
    found = CorpusCounts(path="corpus.txt").count(topics, np.array([0]), np.array([1]), Store())
    assert (found.single.tolist(), found.joint.tolist(), found.total) == ([1, 2], [1], 3)


def test_wikipedia_is_asked_politely_and_resumes(monkeypatch):
    asked, waits = [], []
    troubles = [
        (200, {"error": {"code": "maxlag"}}),
        (429, {}),
        None,
        None,
        (200, {"error": {"code": "permissiondenied"}}),
    ]

    class Wiki(BaseHTTPRequestHandler):
        def do_GET(self):
            query = parse_qs(urlparse(self.path).query)
            asked.append((query, self.headers["User-Agent"]))
            counts = {
                "statistics": {"articles": 1000},
                "searchinfo": {"totalhits": len(query.get("srsearch", [""])[0])},
            }
            status, body = (troubles.pop(0) if troubles else None) or (200, {"query": counts})
            self.send_response(status)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    monkeypatch.setattr(wikipedia.time, "sleep", waits.append)
    topics = read_items(table([(1, 'art|say "war"')], "item_id genres")).topics
    with helpers.serving(Wiki) as url:
        source = wikipedia.WikipediaCounts(contact="me@example.org", url=url, pause=0)
        with pytest.raises(DataError, match=r"permissiondenied.*resume"):
            source.count(topics, np.array([0]), np.array([1]), Cache(Path("data")))
        found = source.count(topics, np.array([0]), np.array([1]), Cache(Path("data")))
    assert (found.single.tolist(), found.joint.tolist(), found.total) == ([5, 11], [17], 1000)
    assert len(asked) == 7 and waits[:2] == [7, 7]
    assert all(query["maxlag"] == ["5"] and "me@example.org" in agent for query, agent in asked)
