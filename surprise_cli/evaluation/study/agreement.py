"""How far spaces agree on the order of algorithms."""

from itertools import combinations

import numpy as np
import pandas as pd

from surprise_cli.evaluation.study.results import Panel
from surprise_cli.rerankers.curiosity.measures import kendall_tau

FEWEST_ALGORITHMS = 3


def agreement(panels: list[Panel]) -> pd.DataFrame:
    """Kendall's tau-b between the algorithms' means, for each pair of spaces, by each measure of the verdict."""
    rows = []
    for measure in [metric.column for metric in panels[0].audit.metrics if metric.question and metric.reads_space]:
        measured = [panel for panel in panels if measure in [metric.column for metric in panel.audit.metrics]]
        means = [
            pd.Series({name: each.estimate(measure).mean for name, each in panel.audit.systems.items()})
            for panel in measured
        ]
        for (first, first_means), (second, second_means) in combinations(zip(measured, means, strict=True), 2):
            both = pd.concat([first_means, second_means], axis=1).dropna().to_numpy().T.copy()
            if first.top_n == second.top_n and both.shape[1] >= FEWEST_ALGORITHMS:
                tau = kendall_tau(np.array([0, both.shape[1]]), *both)[0]
                rows.append((measure, first.audit.spec.label, second.audit.spec.label, first.top_n, both.shape[1], tau))
    return pd.DataFrame(rows, columns=["measure", "first", "second", "top_n", "algorithms", "tau"])
