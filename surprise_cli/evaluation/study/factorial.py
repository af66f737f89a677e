"""The analysis of variance and the planned contrasts of Lima (2019), section 4.3.3.

Every user meets every config, so the design is balanced and both have closed forms. These give what
statsmodels' AnovaRM and MixedLM give, as the tests check, without their users-by-users matrices.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr


@dataclass(frozen=True)
class Group:
    """A full grid of spaces. Contrasts weigh one factor, and are crossed with the two levels of the other."""

    models: str
    distances: str
    contrasts: Mapping[str, tuple[int, ...]]

    @property
    def weighs_distances(self) -> bool:
        return len(self.models) == 2


GROUPS = (
    Group(
        "CU",
        "012345",
        {
            "Negatively-skewed vs other": (-2, 1, 1, 1, 1, -2),
            "Informational vs other": (0, -1, -1, 1, 1, 0),
            "Symmetric vs asymmetric": (0, 0, 0, -1, 1, 0),
        },
    ),
    Group(
        "CUDV",
        "01",
        {
            "Full vs Factorised": (1, 1, -1, -1),
            "Content vs Rating (Full)": (1, -1, 0, 0),
            "Content vs Rating (Fact.)": (0, 0, 1, -1),
        },
    ),
)
_ALGORITHMS = ("FP", "N1", "N2", "N3")


def cube(scores: Mapping[str, pd.Series], rows: list[list[str]]) -> np.ndarray | None:
    """Users by the two factors, over the users that every cell has; None if a cell is missing."""
    names = [name for row in rows for name in row]
    if not all(name in scores for name in names):
        return None
    values = pd.concat([scores[name] for name in names], axis=1, join="inner").to_numpy()
    return values.reshape(len(values), len(rows), -1) if len(values) > 1 else None


def _groups(scores: Mapping[str, pd.Series]) -> Iterator[tuple[Group, str, np.ndarray]]:
    for group in GROUPS:
        for algorithm in _ALGORITHMS:
            values = cube(scores, [[f"{m}{d}-{algorithm}" for d in group.distances] for m in group.models])
            if values is not None:
                yield group, algorithm, values


def _centred(values: np.ndarray, *axes: int) -> np.ndarray:
    for axis in axes:
        values = values - values.mean(axis=axis, keepdims=True)
    return values


def anova(values: np.ndarray) -> Iterator[dict[str, object]]:
    """Two-way repeated measures on users by models by distances. `p_gg` has the Greenhouse-Geisser correction."""
    users, models, distances = values.shape
    effects = {
        "model": (_centred(values.mean(axis=2), 1), models - 1),
        "distance": (_centred(values.mean(axis=1), 1), distances - 1),
        "model:distance": (_centred(values, 1, 2).reshape(users, -1), (models - 1) * (distances - 1)),
    }
    for effect, (each, freedom) in effects.items():
        spread = _centred(each, 0).T @ _centred(each, 0)
        explained, error = users * (each.mean(axis=0) ** 2).sum(), np.trace(spread)
        if freedom and error > 0:
            f = explained / error * (users - 1)
            epsilon = error**2 / (freedom * (spread**2).sum())
            rest = freedom * (users - 1)
            row = {"effect": effect, "F": f, "df": freedom, "df_error": rest}
            row |= {"p": fdtrc(freedom, rest, f), "p_gg": fdtrc(epsilon * freedom, epsilon * rest, f)}
            yield row | {"partial_eta2": explained / (explained + error)}


def _residual_variance(values: np.ndarray) -> float:
    """Maximum likelihood, with random intercepts for users and for models within users."""
    users, models, distances = values.shape
    residuals = _centred(values, 0)
    by_model = residuals.mean(axis=2)
    squares = [
        (_centred(residuals, 2) ** 2).sum(),
        distances * (_centred(by_model, 1) ** 2).sum(),
        models * distances * (by_model.mean(axis=1) ** 2).sum(),
    ]
    sizes = users * np.array([models * (distances - 1), models - 1, 1])
    # No variance may be negative, which pools the first stratum with those after it for as long as that lowers it.
    return float((np.cumsum(squares) / np.cumsum(sizes)).min())


def contrasts(scores: Mapping[str, pd.Series]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 9, from per-user scores by code such as `U1-N3`; and the means behind Figures 16 and 17."""
    rows, means = [], []
    for group, algorithm, values in _groups(scores):
        users, models, distances = values.shape
        # As nlme reports it: the maximum-likelihood variance, scaled for the fixed effects.
        variance, freedom = (_residual_variance(values) * users / (users - 1), models * (distances - 1) * (users - 1))
        cells = values.mean(axis=0) if group.weighs_distances else values.mean(axis=0).T
        levels = group.models if group.weighs_distances else group.distances
        signs = np.array([1, -1] if group.weighs_distances else [-1, 1])
        for name, weights in group.contrasts.items():
            w = np.array(weights)
            b = signs @ cells @ w / (2 * w @ w)
            t = b / np.sqrt(variance / (2 * w @ w * users))
            rows.append((name, algorithm, b, t, freedom, 2 * stdtr(freedom, -abs(t)), np.sqrt(t**2 / (t**2 + freedom))))
            for level, row in zip(levels, cells, strict=True):
                means.append((name, algorithm, level, row[w > 0].mean(), row[w < 0].mean()))
    order = [name for group in GROUPS for name in group.contrasts]
    rows.sort(key=lambda row: order.index(row[0]))
    return (
        pd.DataFrame(rows, columns=["contrast", "algorithm", "b", "t", "df", "p", "r"]),
        pd.DataFrame(means, columns=["contrast", "algorithm", "level", "first", "second"]),
    )


def group_anovas(scores: Mapping[str, pd.Series]) -> list[dict[str, object]]:
    return [
        {"algorithm": algorithm, "group": f"{group.models} x {group.distances}"} | row
        for group, algorithm, values in _groups(scores)
        for row in anova(values)
    ]
