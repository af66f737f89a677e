"""How often intervals hold the truth, and how often `drift` is right."""

import os
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import simulated, zoo
from surprise_cli import Evaluator
from surprise_cli.evaluation.inputs import read_one_system
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.metrics.narrowness import IN_CONTENT, IN_TASTE

RUNS = 400
STEADY = {"near": 0.4, "famous": 0.2}
# Each moves its own measure by about 0.05.
PLANTED = {
    "normalised_surprise": STEADY | {"cautious": 0.47},
    "bubble_depth": {"near": 0.472, "famous": 0.2},
    "homogeneity": {"near": 0.4, "famous": 0.273},
}


def coverage():
    """The truth is the mean over all the worlds."""
    for share in (0, 0.25, 0.5, 0.75, 1):
        worlds = {
            "points, own vectors": partial(simulated.depth, near=share),
            "genres, audience": partial(simulated.depth_among_genres, tightness=share),
            "points, audience": partial(simulated.depth, model="audience", near=share),
        }
        for name, world in worlds.items():
            found = [world(seed) for seed in range(RUNS)]
            truth = np.mean([each.mean for each in found])
            covered = np.mean([each.ci_low <= truth <= each.ci_high for each in found])
            print(f"{name}, {share:.0%} planted: depth {truth:+.3f}, covered in {covered:.1%} of {RUNS}", flush=True)


def coverage_of_interests(runs, users=1000, data=None):
    """Systems by measures. Each run has its own seed, and its own planted users unless `data` is a log with its items.

    An interval is for one fit of a recommender, so new users get lists by a fixed rule.
    """
    found = []
    for seed in range(runs):
        if data is None:
            world = zoo.Zoo(*zoo.planted(seed, users), users=users)
            systems = {f"{share:.0%} of places locked": world.partly_locked(share) for share in (0, 0.5, 0.9)}
        elif not seed:
            world = zoo.Zoo(*data, users=users)
            systems = {"ease": world.top(world.ease), "random": world.random()}
        context = Evaluator(world.train, items=world.items, seed=seed).context
        for name, table in systems.items():
            lists = read_one_system(context, world.frame(table)).match(context.ratings).lists
            estimates = measure(context, lists, Plan(context.options.spec, IN_TASTE + IN_CONTENT)).estimates
            found += [{"system": name, "measure": column} | each._asdict() for column, each in estimates.items()]
    table = pd.DataFrame(found)
    truth = table.groupby(["system", "measure"])["mean"].transform("mean")
    return table.assign(covers=truth.between(table.ci_low, table.ci_high)).pivot_table("covers", "system", "measure")


def alarms(runs=RUNS // 2):
    for in_common in (1, 0.5, 0):
        failed = [not simulated.drift(seed, [STEADY] * 2, in_common).gate.passed for seed in range(runs)]
        print(f"{in_common:.0%} of users in common: false alarms in {np.mean(failed):.1%} of {runs}", flush=True)
        for name, recipe in PLANTED.items():
            verdicts = [simulated.drift(seed, [STEADY, recipe], in_common).verdict for seed in range(runs // 2)]
            _show_power(name, verdicts)
    failed = [not simulated.drift(seed, [STEADY] * 12).gate.passed for seed in range(runs // 2)]
    print(f"twelve months: false alarms in {np.mean(failed):.1%} of {len(failed)}", flush=True)
    for name, recipe in PLANTED.items():
        _show_power(name, [simulated.drift(seed, [*[STEADY] * 11, recipe]).verdict for seed in range(runs // 4)])


def _show_power(name, verdicts):
    size = np.mean([verdict.shifts[name].worse_by for verdict in verdicts])
    found = np.mean([name in verdict.worsened for verdict in verdicts])
    print(f"  {name} worse by {size:.3f}: found in {found:.1%} of {len(verdicts)}", flush=True)


def run(bench):
    print("planted", coverage_of_interests(RUNS, 300).to_string(), sep="\n")
    for name in ("ml-100k", "ml-1m", "online-retail") if "SURPRISE_TEST_DATA" in os.environ else ():
        data = zoo.real(os.environ["SURPRISE_TEST_DATA"], name)
        print(name, coverage_of_interests(RUNS // 4, data=data).to_string(), sep="\n")
    coverage()
    alarms()
