"""The main study's tables, from each config's measurements."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import box
from surprise_cli.evaluation.measurements import Measurements, paired_tests
from surprise_cli.evaluation.study import factorial, low_fidelity
from surprise_cli.evaluation.study.results import Panel
from surprise_cli.experiment.grid import Cell
from surprise_cli.metrics.surprise import SURPRISE
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.space.summary import BINS, Distribution

MOST_COMPARISONS = 20_000
type ByCell = Mapping[Cell, Measurements]
type Spreads = Mapping[SpaceSpec, Distribution]


def summary(by_cell: ByCell, runs: pd.DataFrame, spreads: Spreads) -> pd.DataFrame:
    has_published_config = any(cell.code for cell in by_cell)
    rows = []
    for cell, measured in by_cell.items():
        row = cell.labels() | measured.summary() | {"top_n": cell.top_n}
        if has_published_config:
            row["low_fidelity"] = low_fidelity.estimate(_targets(measured, spreads[cell.spec]), spreads[cell.spec])
        if len(runs):
            row |= _spread_over_runs(runs[runs.config == cell.name], measured)
        rows.append(row)
    return pd.DataFrame(rows)


def _spread_over_runs(runs: pd.DataFrame, measured: Measurements) -> dict[str, float]:
    """The standard deviation of each mean over the seeds, and over the folds."""
    columns = ["mean" if name == SURPRISE else name for name in (*measured.measures, *measured.totals)]
    spread: dict[str, float] = {"runs": len(runs)}
    for factor in ("seed", "fold"):
        if factor in runs:
            spread |= runs.groupby(factor)[columns].mean().std().add_suffix(f"_{factor}_sd").to_dict()
    return spread


def yardsticks(panels: list[Panel]) -> pd.DataFrame:
    return pd.DataFrame(
        panel.audit.spec.columns | {"top_n": panel.top_n, "yardstick": name} | measured.summary()
        for panel in panels
        for name, measured in panel.audit.yardsticks.items()
    )


def boxes(by_cell: ByCell) -> pd.DataFrame:
    return pd.DataFrame({"config": cell.name} | box(measured.by_user[SURPRISE]) for cell, measured in by_cell.items())


def distances(spreads: Spreads, panels: list[Panel]) -> pd.DataFrame:
    correlations = {panel.audit.spec: panel.audit.popularity_correlation for panel in panels}
    rows = []
    for spec, spread in spreads.items():
        shape = {"mean": spread.mean, "sd": spread.sd, "cv": spread.cv, "skew": spread.skew}
        extent = {"min": spread.least, "max": spread.most, "popularity_correlation": correlations[spec]}
        rows.append({"code": spec.code} | spec.columns | shape | extent)
    return pd.DataFrame(rows)


def histograms(spreads: Spreads) -> pd.DataFrame:
    tables = []
    for spec, spread in spreads.items():
        edges = np.linspace(spread.least, spread.most, BINS + 1)
        tables.append(pd.DataFrame(spec.columns | {"from": edges[:-1], "to": edges[1:], "share": spread.shares}))
    return pd.concat(tables, ignore_index=True)


def _targets(measured: Measurements, spread: Distribution) -> np.ndarray:
    return low_fidelity.segments(measured.items["alone"], spread.mean, spread.sd)


def flows(by_cell: ByCell, sources: Mapping[Cell, np.ndarray | None], spreads: Spreads) -> pd.DataFrame:
    rows = []
    for cell, measured in by_cell.items():
        if (source := sources[cell]) is not None:
            items = np.bincount(source * low_fidelity.SEGMENTS + _targets(measured, spreads[cell.spec]))
            rows += [(cell.name, *divmod(pair, low_fidelity.SEGMENTS), items[pair]) for pair in np.flatnonzero(items)]
    return pd.DataFrame(rows, columns=["config", "source", "target", "items"])


def _labels(by_cell: ByCell) -> pd.DataFrame:
    return pd.DataFrame(cell.labels() | {"top_n": cell.top_n} for cell in by_cell)


def tests(by_cell: ByCell) -> pd.DataFrame:
    """Paired tests of the configs that differ in one thing, of every measure."""
    labels = _labels(by_cell)
    alike = (["model", "distance"], ["model", "algorithm"], ["distance", "algorithm"])
    groups = [list(names) for same in alike for _, names in labels.groupby([*same, "top_n"], sort=False).config]
    if sum(len(names) ** 2 for names in groups) > 2 * MOST_COMPARISONS:
        pairs = [(names[0], other) for names in groups for other in names[1:]]
    else:
        pairs = [pair for names in groups for pair in combinations(names, 2)]
    return paired_tests({cell.name: measured for cell, measured in by_cell.items()}, pairs)


def factorial_tests(by_cell: ByCell) -> dict[str, Any]:
    """The contrasts and the analyses of variance of normalised surprise, at the first length."""
    length = next(iter(by_cell)).top_n
    chosen = {cell: measured for cell, measured in by_cell.items() if cell.top_n == length}
    surprise = {cell: measured.by_user[SURPRISE].dropna() for cell, measured in chosen.items()}
    by_code = {cell.code: values for cell, values in surprise.items() if cell.code}
    contrasts, interactions = factorial.contrasts(by_code)
    by_name = {cell.name: values for cell, values in surprise.items()}
    anovas = factorial.group_anovas(by_code) or list(_anova_of_each_algorithm(_labels(chosen), by_name))
    return {"contrasts": contrasts, "interactions": interactions, "anova": pd.DataFrame(anovas)}


def _anova_of_each_algorithm(labels: pd.DataFrame, surprise: Mapping[str, pd.Series]) -> Iterator[dict[str, object]]:
    for algorithm, cells in labels.groupby("algorithm", sort=False):
        names = cells.pivot(index="model", columns="distance", values="config").to_numpy().tolist()
        if (values := factorial.cube(surprise, names)) is not None:
            yield from ({"algorithm": algorithm, "group": "all"} | row for row in factorial.anova(values))
