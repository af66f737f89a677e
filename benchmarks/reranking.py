"""Re-ranking against pyversity: the gain for 2% of NDCG, and how well the budget holds.

ONLINE_RETAIL names that dataset's file of purchases, and MORE_RATINGS any other ratings files, as PATH does.
"""

import os
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyversity
from scipy.special import expit

import surprise_cli
from surprise_cli.core.threads import serial_blas
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.splits import RandomSplit
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.evaluation.recommending import make_lists
from surprise_cli.metrics import BUBBLE_METRICS
from surprise_cli.metrics.accuracy import Ndcg
from surprise_cli.metrics.surprise import SURPRISE, NormalisedSurprise
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.rerankers import METHODS, features, worth
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.rerankers.batch import Batch
from surprise_cli.rerankers.budget import Examples, Tuner

BUDGET = 0.02
SEEDS = (1, 2, 3, 4, 5)
STRATEGIES = ("mmr", "msd", "dpp", "ssd")
SLOW_STRATEGIES = ("cover", "ssd with history")  # They get all five splits only if they come close on the first.
SHOWN_HISTORY = 20  # SSD can start from the items that a user has seen.
HALVINGS = 6


class Trial:
    """One split and one recommender's top 100. Half of the users are tuned on, and the other half judge."""

    def __init__(self, context, algorithm):
        self.context = context
        self.spec = context.options.spec
        users = np.flatnonzero((context.held_out.counts > 0) & (context.ratings.known.lengths > 0))
        lists = make_lists(context, ALGORITHMS.parse(algorithm), self.spec, Request(users, 100))
        is_judge = np.random.default_rng(context.options.seed).permutation(len(lists)) % 2 == 1
        self.tuning = lists.where(~is_judge)
        self.judged = lists.where(is_judge)
        self.base = self.measure(self.judged.top(10))
        self.scores = self.judged.scores.reshape(-1, 100)
        self.weight, self.learnt = self.tuned(self.tuning)

    def batch(self, lists, by="surprise"):
        training = Training(self.context.spaces, self.spec, self.context.options.seed)
        return Batch.of(METHODS.parse(by), training, lists, 100, 10)

    def tuned(self, lists, by="surprise"):
        held_out = self.context.held_out
        tuner = Tuner(Examples.by_ndcg(self.batch(lists, by), held_out.ratings.known, held_out.counts))
        tuner.learn()
        return tuner.weights_for([BUDGET])[0], tuner.state

    def measure(self, lists):
        """Mean NDCG and mean normalised surprise."""
        scores = measure(self.context, lists, Plan(self.spec, (NormalisedSurprise(), Ndcg()), self.context.held_out))
        return scores.by_user[["ndcg", SURPRISE]].mean().to_numpy()

    def ours(self, weight):
        return replace(self.batch(self.judged), state=self.learnt).reranked(weight)

    def untaught(self, weight, by="surprise"):
        return self.batch(self.judged, by).reranked(weight)

    def loss_with_halves_swapped(self):
        weight, learnt = self.tuned(self.judged)
        reranked = replace(self.batch(self.tuning), state=learnt).reranked(weight)
        how = Plan(self.spec, (Ndcg(),), self.context.held_out)
        after = measure(self.context, reranked, how).rows.ndcg.mean()
        return 1 - after / measure(self.context, self.tuning.top(10), how).rows.ndcg.mean()

    @cached_property
    def worths(self):
        """What we learn of each candidate, as scores for pyversity."""
        batch = replace(self.batch(self.judged), state=self.learnt)
        described = (features.describe(*features.arguments(batch.candidates(row))) for row in range(len(batch)))
        return [worth.predict(each, *worth.arguments(self.learnt))[0] for each in described]

    @cached_property
    def embeddings(self):
        """For each list: short vectors for its candidates and some known items, with the space's own cosines."""
        space = self.context.spaces.space(self.spec)
        rng = np.random.default_rng(0)
        found = []
        for row, user in enumerate(self.judged.users):
            known = rng.permutation(self.context.ratings.known[user])[:SHOWN_HISTORY]
            cosines = 1 - 2 * space.among(np.concatenate([self.judged.items[row], known])).astype(float)
            found.append(np.linalg.cholesky(cosines).astype(np.float32))
        return found

    def theirs(self, weight, strategy, taught=False):
        scores = self.worths if taught else self.scores
        chosen = np.empty((len(self.judged), 10), np.int32)
        for row, vectors in enumerate(self.embeddings):
            name, _, with_history = strategy.partition(" ")
            more = {"recent_embeddings": vectors[100:]} if with_history else {}
            found = pyversity.diversify(vectors[:100], scores[row], 10, name, weight, **more)
            chosen[row] = self.judged.items[row][found.indices]
        return Lists(self.judged.users, Ragged.from_padded(chosen))


def loss_and_gain(trials, lists_of, bases=None):
    """Means over the splits."""
    after = np.array([trial.measure(lists_of(trial)) for trial in trials])
    before = np.array([trial.base for trial in trials]) if bases is None else bases
    return np.mean(1 - after[:, 0] / before[:, 0]), np.mean(after[:, 1] - before[:, 1])


def gain_at_budget(trials, at_weight, bases=None):
    """One estimate for every method: halve the range of the weight's log odds, then interpolate to the budget."""
    low = -6.0
    high = 4.0
    within = (0.0, 0.0)
    beyond = None
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        point = loss_and_gain(trials, partial(at_weight, weight=float(expit(middle))), bases)
        if point[0] <= BUDGET:
            low = middle
            within = point
        else:
            high = middle
            beyond = point
    if beyond is None:
        return within[1]
    return np.interp(BUDGET, [within[0], beyond[0]], [within[1], beyond[1]])


def three_measures(trials):
    """What a budget of 2%, or the default weight with nothing held out, does to users that nothing was tuned on."""

    def measured(trial, lists):
        how = Plan(trial.spec, (Ndcg(), NormalisedSurprise(), *BUBBLE_METRICS), trial.context.held_out)
        return measure(trial.context, lists, how).by_user[[metric.column for metric in how.metrics]].mean()

    def reranked(trial, by):
        weight, learnt = trial.tuned(trial.tuning, by)
        return replace(trial.batch(trial.judged, by), state=learnt).reranked(weight)

    rows = {"base": [measured(trial, trial.judged.top(10)) for trial in trials]}
    rows |= {by: [measured(trial, reranked(trial, by)) for trial in trials] for by in ("surprise", "depth")}
    weight = METHODS.parse("depth").default_weight
    rows["depth at its default weight"] = [measured(trial, trial.untaught(weight, "depth")) for trial in trials]
    for name, found in rows.items():
        print(f"  {name}: NDCG, surprise, depth and homogeneity", np.mean(found, axis=0).round(4))


def compare(name, trials):
    print(f"\n{name}: {len(trials[0].judged):,} users judge each split; base NDCG@10 and surprise", end=" ")
    print(np.mean([trial.base for trial in trials], axis=0).round(3))
    theirs = {each: gain_at_budget(trials, partial(Trial.theirs, strategy=each)) for each in STRATEGIES}
    for each in SLOW_STRATEGIES:
        gain = gain_at_budget(trials[:1], partial(Trial.theirs, strategy=each))
        if gain > 0.9 * max(theirs.values()):
            gain = gain_at_budget(trials, partial(Trial.theirs, strategy=each))
        theirs[each] = gain
    print("  pyversity:", ", ".join(f"{strategy} {gain:.4f}" for strategy, gain in theirs.items()))
    ours = gain_at_budget(trials, Trial.ours)
    print(f"  ours: {ours:.4f}, {ours / max(theirs.values()):.2f}x their best")
    print(f"  ours with nothing held out: {gain_at_budget(trials, Trial.untaught):.4f}")

    faintest = partial(Trial.ours, weight=1e-9)
    loss, gain = loss_and_gain(trials, faintest)
    print(f"  the learnt order alone: NDCG {-loss:+.1%}, surprise {gain:+.4f}")
    bases = np.array([trial.measure(faintest(trial)) for trial in trials])
    print(f"  ours, for 2% of that order's NDCG and over its surprise: {gain_at_budget(trials, Trial.ours, bases):.4f}")
    taught = [gain_at_budget(trials, partial(Trial.theirs, strategy=each, taught=True)) for each in ("mmr", "msd")]
    print(f"  pyversity, given our worths as scores: mmr {taught[0]:.4f}, msd {taught[1]:.4f}")

    points = np.array([loss_and_gain([trial], partial(Trial.ours, weight=trial.weight)) for trial in trials])
    losses = np.append(points[:, 0], [trial.loss_with_halves_swapped() for trial in trials])
    spread = f"{losses.min():.1%} to {losses.max():.1%}"
    print(f"  a budget of 2%, on unseen users: loss {losses.mean():.2%} ({spread}), gain {points[:, 1].mean():.4f}")
    three_measures(trials)
    for by in ("surprise", "mmr", "dpp"):
        weight = METHODS.parse(by).default_weight
        loss, gain = loss_and_gain(trials, partial(Trial.untaught, weight=weight, by=by))
        print(f"  {by} at its default weight: loss {loss:.1%}, gain {gain:.4f}", flush=True)


def frontiers(name, ratings, algorithms=("ease", "als")):
    whole = surprise_cli.Evaluator(ratings, memory="12GB")
    whole = whole.context
    contexts = [whole.derive(whole.read, ("ratings",), RandomSplit(), seed=seed) for seed in SEEDS]
    for algorithm in algorithms:
        with serial_blas():
            compare(f"{name}, {algorithm}", [Trial(context, algorithm) for context in contexts])


def run(bench):
    frontiers("ml-1m" if bench.origin else "generated", bench.movielens / "ratings.dat")
    if os.environ.get("ONLINE_RETAIL"):
        frontiers("online-retail", os.environ["ONLINE_RETAIL"])
    else:
        print("(set ONLINE_RETAIL to that dataset's file of purchases)")
    for path in filter(None, os.environ.get("MORE_RATINGS", "").split(os.pathsep)):
        frontiers(Path(path).parent.name, path)
