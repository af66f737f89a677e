"""How often each kind of gate is right, over seeded panels of a real log's users."""

import os

import numpy as np
import pandas as pd

from benchmarks import zoo
from surprise_cli import Evaluator

KINDS = "paired", "unpaired", "segments"
# Arms need far more users than pairs do, and these logs have only a few thousand.
MARGINS = {"paired": 0.05, "unpaired": 0.15, "segments": 0.1}
PANEL = 300


class Trials:
    """The truth is known, as every user's NDCG is: under ALS, under ALS from another seed, and under random lists."""

    def __init__(self, log):
        world = zoo.Zoo(log, users=1)
        self.evaluator = Evaluator(world.train, held_out=world.held, limits="greedy")
        self.lists = {name: self.evaluator.recommend(name) for name in ("als", "random")}
        self.lists["retrained"] = Evaluator(world.train, seed=1).recommend("als")
        self.ndcg = {
            name: self.evaluator.evaluate(lists, ["ndcg"]).set_index("user_id").ndcg.dropna()
            for name, lists in self.lists.items()
        }
        self.users = self.ndcg["als"].index.to_numpy()
        self.groups = pd.DataFrame({"user_id": self.users, "group": np.resize(list("abc"), len(self.users))})

    def gate(self, kind, change, size, rng):
        """`change` is `retrained`; or `at the margin`, which gives some users random lists, in one group if gated."""
        margin = MARGINS[kind]
        drawn = rng.permutation(self.users)
        panel = drawn[:size]
        others = drawn[size : 2 * size] if kind == "unpaired" else panel
        source = pd.Series("retrained", panel)
        if change == "at the margin":
            affected = self.users[::3] if kind == "segments" else self.users
            base, random = (self.ndcg[name][affected].mean() for name in ("als", "random"))
            source[:] = "als"
            source[np.isin(panel, affected) & (rng.random(len(panel)) < margin * base / (base - random))] = "random"
        new = pd.concat(self._of(name, users) for name, users in source.groupby(source).groups.items())
        given = {"unpaired": kind == "unpaired", "segments": self.groups if kind == "segments" else None}
        baseline = self._of("als", others)
        return self.evaluator.score(
            new, baseline=baseline, max_worse={"ndcg": f"{margin:.0%}"}, yardsticks=False, **given
        ).gate

    def _of(self, name, users):
        return self.lists[name][self.lists[name].user_id.isin(users)]

    def rates(self, kind, runs):
        rng = np.random.default_rng(0)
        size = PANEL
        at_margin = [self.gate(kind, "at the margin", size, rng).passed is True for _ in range(runs)]
        retrained = [self.gate(kind, "retrained", size, rng) for _ in range(runs)]
        small = [self.gate(kind, "retrained", size // 3, rng) for _ in range(runs // 2)]
        advised = [gate.users_needed for gate in small if gate.users_needed]
        most = len(self.users) // (2 if kind == "unpaired" else 1)
        followed = [self.gate(kind, "retrained", users, rng).passed is True for users in advised if users <= most]
        return {
            "passes at the margin": np.mean(at_margin),
            "retrained fails": np.mean([gate.passed is False for gate in retrained]),
            "median advice": np.median(advised),
            "advice followed": len(followed),
            "then passes": np.mean(followed),
        }


def run(bench):
    folder = os.environ.get("SURPRISE_TEST_DATA")
    for name in ("ml-1m", "online-retail") if folder else ("planted",):
        trials = Trials((zoo.real(folder, name) if folder else zoo.planted(users=4000))[0])
        print(name, pd.DataFrame({kind: trials.rates(kind, 200) for kind in KINDS}).T.to_string(), sep="\n", flush=True)
