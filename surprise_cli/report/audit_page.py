"""The page that `score` and `drift` write: the verdict first, for a reader who knows none of the papers."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.data.dataset import Dataset
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.score.result import Score, explained
from surprise_cli.evaluation.segments import segment_findings
from surprise_cli.io.writing import replacing
from surprise_cli.metrics.accuracy import main_accuracy
from surprise_cli.metrics.base import Metric, of_bubble
from surprise_cli.report import audit_figures as draw
from surprise_cli.report import tables
from surprise_cli.report.html import page
from surprise_cli.report.parts import Exhibit, Figure, Report, ReportTable, Section

ITEMS_SHOWN = 10
USERS_SHOWN = 3


def write_report(result: Score | Drift, path: str | os.PathLike[str]) -> None:
    """Write the page that `--report` writes: one file, which needs no network.

    Args:
        result: From `score` or `drift`.
        path: Where to write it.

    Example:
        >>> import surprise_cli
        >>> result = surprise_cli.score({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}, {"ann": ["c"]})
        >>> surprise_cli.write_report(result, "audit.html")
    """
    html = audit_page(result)
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(html)


def audit_page(result: Score | Drift) -> bytes:
    ratings = result.dataset.ratings
    data = f"the histories of {len(ratings.with_history):,} users and a catalogue of {len(ratings.items):,} items"
    if isinstance(result, Drift):
        verdict = result.verdict
        report = Report([verdict.headline, *verdict.details], list(_drift_sections(result)))
        title = "Is a filter bubble forming?"
        lead = f"The lists served from {verdict.first} to {verdict.last}, against {data}."
        counts = tables.spoken_counts(result.left_out)
        spec, cautions, metrics = result.spec, result.cautions, tuple(result.last.metrics.values())
    else:
        verdicts = [verdict for system, verdict in result.verdicts.items() if system != result.baseline]
        report = Report([], list(_score_sections(result)), verdicts)
        title = "Filter-bubble audit"
        users = max(len(measured.by_user) for measured in result.audit.systems.values())
        lead = f"The lists of {users:,} users, against {data}."
        counts = {}
        for name, left_out in result.left_out.items():
            counts |= tables.spoken_counts(left_out, f"{name}: ")
        spec, cautions, metrics = result.audit.spec, (), result.audit.metrics
    if result.gate.is_set:
        title = result.gate.headline
    guide = {spoken(metric.column).capitalize(): metric.how_to_read for metric in metrics}
    values: dict[str, Any] = {"gate": result.gate, "counts": counts, "spec": spec, "cautions": cautions}
    return page("audit.html", report, title=title, lead=lead, guide=guide, **values).encode()


def _score_sections(result: Score) -> Iterator[Section]:
    audit = result.audit
    drawn = of_bubble(audit.metrics)
    lead = drawn[0].column
    exhibits: list[Exhibit] = [_narrow(metric, partial(draw.side_by_side, audit, metric)) for metric in drawn]
    exhibits.append(tables.systems_table(audit))
    if len(audit.between_systems):
        exhibits.append(tables.differences_table(audit.between_systems))
    text = "The yardsticks are lists of the most popular items, and of random ones, for the same users."
    yield Section("Side by side", text, exhibits)

    judged = {name: measured for name, measured in audit.systems.items() if name != result.baseline}
    text = "The interests that fill most of the lists. Lists can be narrow for each user, and wide over all of them."
    yield Section(
        "Interests", text, list(tables.interests_tables(result.interests[result.interests.system.isin(judged)]))
    )
    of_users = _of_each_user(next(iter(judged.values())))
    exhibits = [_narrow(metric, partial(draw.spread_of_users, audit, metric)) for metric in of_users]
    yield Section("How users are spread", "A mean can hide a group of users who fare quite differently.", exhibits)

    text, exhibits = "Not measured: it needs what users chose afterwards (`--held-out`).", []
    if accuracy := main_accuracy(audit.metrics):
        text = "Accuracy is how well the lists find what users went on to choose."
        of_systems = partial(draw.accuracy_against, audit, lead, accuracy.column)
        within = partial(draw.accuracy_by_fifths, audit.systems, lead, accuracy.column)
        exhibits = [
            Figure("accuracy", "Each system. The best place is high and to the left.", of_systems, is_narrow=True),
            Figure("fifths", "Within each system, across its users.", within, is_narrow=True),
        ]
    yield Section(f"Accuracy against {spoken(lead)}", text, exhibits)
    yield from _examples(judged, judged, result.dataset)

    exhibits, notes = [], []
    for name, segments in result.segments[result.segments.system.isin(judged)].groupby("system", sort=False):
        exhibits.append(tables.segments_table(segments, name))
        notes += [f"{name}: {finding}" for finding in segment_findings(segments)]
    if exhibits:
        text = "Measures move with the size of a history, so a segment of light users can stand out for that alone."
        yield Section("Who is in a bubble", text, exhibits, notes)


def _drift_sections(result: Drift) -> Iterator[Section]:
    periods = {"your lists": result.periods}
    metrics = result.last.metrics.values()
    exhibits: list[Exhibit] = [_narrow(metric, partial(draw.timeline, periods, metric)) for metric in metrics]
    text = "Each list is scored against what its user knew, and the catalogue that existed, when it was made."
    yield Section("Over time", text, [*exhibits, tables.periods_table(result)])

    first, last = result.verdict.first, result.verdict.last
    ends = {first: next(iter(result.timeline.values())).system, last: result.last}
    looks = dict(zip(ends, draw.FIRST_AND_LAST, strict=True))
    exhibits = []
    for metric in _of_each_user(result.last):
        values = {period: measured.by_user[metric.column] for period, measured in ends.items()}
        exhibits.append(_narrow(metric, partial(draw.spread, values, looks, metric)))
    yield Section("How users are spread", "The first period and the last.", exhibits)
    yield from _examples(dict(reversed(ends.items())), {last: result.last}, result.dataset)
    if len(result.segments):
        yield Section("Who it affects", "", [tables.drift_segments_table(result.segments)])


def _of_each_user(measured: Measurements) -> list[Metric]:
    return [metric for metric in of_bubble(measured.metrics.values()) if metric.column in measured.rows]


def _narrow(metric: Metric, drawing: partial[object]) -> Figure:
    caption = f"{spoken(metric.column).capitalize()}: {'higher' if metric.higher_is_better else 'lower'} is better."
    return Figure(metric.column, caption, drawing, is_narrow=True)


def _examples(of_items: dict[str, Measurements], of_users: dict[str, Measurements], data: Dataset) -> Iterator[Section]:
    exhibits: list[Exhibit] = [_most_served(measured, data, name) for name, measured in of_items.items()]
    yield Section("The items served most", "If a few items fill most lists, everyone is in the same bubble.", exhibits)
    exhibits = [table for name, measured in of_users.items() for table in _most_enclosed(measured, data, name)]
    text = (
        "Among users with at least a middling history. Each listed item stands beside the item, already known or "
        "higher in the list, that it is most like and that holds its surprise down."
    )
    yield Section("The most enclosed users", text, exhibits)


def _item_names(dataset: Dataset, items: np.ndarray) -> list[str]:
    ids = dataset.catalogue.names(items)
    if dataset.items.titles is None:
        return ids
    return [title[:70] or label for title, label in zip(dataset.items.titles[items], ids, strict=True)]


def _most_served(measured: Measurements, dataset: Dataset, name: str) -> ReportTable:
    reach = measured.lists.reach
    items = np.argsort(-reach, kind="stable")[: min(ITEMS_SHOWN, np.count_nonzero(reach))]
    popularity = dataset.ratings.popularity
    frame = pd.DataFrame({"item": _item_names(dataset, items)})
    frame["in lists"] = [f"{share:.1%}" for share in reach[items] / len(measured.lists)]
    frame["rank by popularity"] = [1 + np.count_nonzero(popularity > popularity[item]) for item in items]
    return ReportTable("served", f"{name}: {np.count_nonzero(reach):,} distinct items in all.", frame)


def _most_enclosed(measured: Measurements, dataset: Dataset, name: str) -> Iterator[ReportTable]:
    """Anyone with a history of one or two items is easily enclosed, and says little about the system."""
    rows = measured.rows.reset_index(names="user")
    metrics = _of_each_user(measured)
    columns = [metric.column for metric in metrics]
    rows = rows[rows.history_size >= rows.history_size.median()].dropna(subset=columns, how="all")
    rows = rows.sort_values(columns, ascending=[metric.higher_is_better for metric in metrics], kind="stable")
    for number, row in rows.drop_duplicates("user").head(USERS_SHOWN).iterrows():
        entries = measured.lists.items.entries(np.array([number]))[:ITEMS_SHOWN]
        why = explained(measured, dataset, np.array([number])).head(ITEMS_SHOWN)
        frame = pd.DataFrame({"served": _item_names(dataset, measured.lists.items.values[entries])})
        frame["most like"] = _item_names(dataset, measured.items["nearest"][entries])
        frame["which is"] = np.where(why.nearest_from == "list", "higher in the list", "already known")
        frame["distance"] = why.surprise.astype(float)
        figures = ", ".join(f"{spoken(column)} {row[column]:.2f}" for column in columns if pd.notna(row[column]))
        caption = f"{name}: user {why.user_id[0]} knows {row.history_size:,} items; {figures}."
        yield ReportTable("enclosed", caption, frame)
