"""How often the interval of bubble depth holds the truth, and how often `drift` is right."""

from functools import partial

import numpy as np

from benchmarks import simulated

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


def alarms():
    for in_common in (1, 0.5, 0):
        failed = [not simulated.drift(seed, [STEADY] * 2, in_common).gate.passed for seed in range(RUNS)]
        print(f"{in_common:.0%} of users in common: false alarms in {np.mean(failed):.1%} of {RUNS}", flush=True)
        for measure, recipe in PLANTED.items():
            verdicts = [simulated.drift(seed, [STEADY, recipe], in_common).verdict for seed in range(RUNS // 2)]
            _show_power(measure, verdicts)
    failed = [not simulated.drift(seed, [STEADY] * 12).gate.passed for seed in range(RUNS // 2)]
    print(f"twelve months: false alarms in {np.mean(failed):.1%} of {len(failed)}", flush=True)
    for measure, recipe in PLANTED.items():
        _show_power(measure, [simulated.drift(seed, [*[STEADY] * 11, recipe]).verdict for seed in range(RUNS // 4)])


def _show_power(measure, verdicts):
    size = np.mean([verdict.shifts[measure].worse_by for verdict in verdicts])
    found = np.mean([measure in verdict.worsened for verdict in verdicts])
    print(f"  {measure} worse by {size:.3f}: found in {found:.1%} of {len(verdicts)}", flush=True)


def run(bench):
    coverage()
    alarms()
