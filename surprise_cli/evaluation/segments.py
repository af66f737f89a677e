"""Every measure, broken down by users' attributes and by the size of their history."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import SIGNIFICANT, UNTESTED, at_equal, holm, unpaired
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.metrics.base import Metric

HISTORY_SIZE = "history size"
SMALLEST = 10  # Users. Smaller segments are put together.
MOST_SEGMENTS = 30  # Of one attribute.
_MOST_NUMBERS = 12  # An attribute with more distinct numbers than this is cut at its quartiles.
COLUMNS = [
    *("attribute", "segment", "measure", "users", "mean", "ci_low", "ci_high"),
    *("against_rest", "p", "at_equal_history"),
]


def segments_of(history_sizes: pd.Series, attributes: pd.DataFrame | None) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each attribute and segment, with a mask over the users of `history_sizes`. A lone segment is left out."""
    labelled = [(HISTORY_SIZE, _quartiles(history_sizes.round()))]
    if attributes is not None:
        labelled += [(str(name), _labels(values)) for name, values in attributes.loc[history_sizes.index].items()]
    for attribute, labels in labelled:
        present = [segment for segment in labels.categories if (labels == segment).any()]
        if len(present) > 1:
            yield from ((attribute, segment, np.asarray(labels == segment)) for segment in present)


def _quartiles(values: pd.Series) -> pd.Categorical:
    """Labelled by their ranges, such as `20 to 43`."""
    parts = int(np.clip(values.count() // SMALLEST, 1, 4))
    edges = np.unique(values.quantile(np.arange(1, parts) / parts, interpolation="lower"))
    numbers = np.where(values.isna(), -1, np.searchsorted(edges, values))
    names = {}
    for number, (low, high) in values.groupby(numbers).agg(["min", "max"]).iterrows():
        names[number] = "(unknown)" if number < 0 else f"{low:.10g}" if low == high else f"{low:.10g} to {high:.10g}"
    return pd.Categorical([names[number] for number in numbers], list(names.values()))


def _labels(values: pd.Series) -> pd.Categorical:
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if numbers.count() == values.count() and numbers.nunique() > _MOST_NUMBERS and not _are_codes(values):
        return _quartiles(numbers)
    labels = values.fillna("(unknown)").replace("", "(unknown)")
    sizes = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    kept = list(sizes.index[sizes >= SMALLEST][:MOST_SEGMENTS])
    return pd.Categorical(labels.where(labels.isin(kept), "(others)"), list(dict.fromkeys([*kept, "(others)"])))


def _are_codes(values: pd.Series) -> bool:
    """Numbers that name things, as the column's name or a leading zero shows."""
    named = any(word in str(values.name).lower().replace("_", " ").split() for word in ("id", "code", "occupation"))
    return named or bool(values.str.match(r"0\d").any())


def score_segments(measured: Measurements, attributes: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each segment and measure.

    `against_rest` is its mean less that of all other users, and `p_holm` is corrected for every test in the table.
    `at_equal_history` is the same gap among users with histories of like size.
    """
    users = measured.by_user
    sizes = users.history_size.to_numpy()
    rows: list[tuple[Any, ...]] = []
    for attribute, segment, inside in segments_of(users.history_size, attributes):
        own, rest = measured.among(users.index[inside]), measured.among(users.index[~inside])
        for name, evaluated in measured.evaluated.items():
            gap = UNTESTED if name in measured.totals else unpaired(rest.by_user[name], own.by_user[name])
            is_adjustable = attribute != HISTORY_SIZE and not evaluated.is_of_system
            adjusted = at_equal(sizes, users[name].to_numpy(float), inside).mean if is_adjustable else np.nan
            rows.append((attribute, segment, name, *own.estimate(name)[:4], gap.mean, gap.p, adjusted))
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[4:], float))
    table.insert(len(COLUMNS) - 1, "p_holm", holm(table.p))
    is_halved = table.at_equal_history / table.against_rest < 0.5
    return table.assign(explained_by_history=(table.p_holm < SIGNIFICANT) & is_halved)


def worst_group(table: pd.DataFrame, metric: Metric) -> str:
    """A sentence on the segment that is worst off by this measure, among those that are significantly so."""
    rows = table[table.measure == metric.column]
    worse_by = -rows.against_rest if metric.higher_is_better else rows.against_rest
    clear = rows[(worse_by > 0) & (rows.p_holm < SIGNIFICANT)]
    if not len(clear):
        return "No group is clearly worse off than the rest." if len(rows) else ""
    row = clear.sort_values("mean", ascending=metric.higher_is_better, kind="stable").iloc[0]
    return (
        f"The worst off are the {row.users:,} users with {row.attribute} {row.segment}: their {spoken(row.measure)} is "
        f"{row['mean']:.2f}, against {row['mean'] - row.against_rest:.2f} for the rest."
    )


def segment_findings(table: pd.DataFrame, most: int = 6) -> list[str]:
    """A sentence for each of the largest gaps that are significant."""
    given = table[table.attribute != HISTORY_SIZE]
    if not len(given):
        return []
    significant = given[given.p_holm < SIGNIFICANT].sort_values("against_rest", key=abs, ascending=False)
    if not len(significant):
        return ["No segment differs significantly from the rest, once their number is allowed for."]
    sentences = []
    for row in significant.head(most).itertuples():
        way = "higher" if row.against_rest > 0 else "lower"
        sentence = (
            f"{row.attribute} {row.segment} ({row.users:,} users): {spoken(row.measure)} is {row.mean:.2f}, "
            f"{abs(row.against_rest):.2f} {way} than for the rest."
        )
        if row.explained_by_history:
            sentence += f" History size explains most of that: at equal sizes the gap is {row.at_equal_history:+.2f}."
        elif not np.isnan(row.at_equal_history):
            sentence += f" At equal history sizes the gap is still {row.at_equal_history:+.2f}."
        sentences.append(sentence)
    return sentences
