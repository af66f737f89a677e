"""The page that `score` and `drift` write: the verdict first, for a reader who knows none of the papers."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.data.dataset import Dataset
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.score.result import Score, explained
from surprise_cli.evaluation.score.verdict import main_accuracy
from surprise_cli.evaluation.scores import DEPTH, HOMOGENEITY, SURPRISE, THREE_MEASURES, Scores
from surprise_cli.evaluation.segments import segment_findings
from surprise_cli.io.writing import replacing
from surprise_cli.report import audit_figures as draw
from surprise_cli.report import tables
from surprise_cli.report.html import page
from surprise_cli.report.parts import Exhibit, Figure, Report, Section, Table

ITEMS_SHOWN = 10
USERS_SHOWN = 3
_CAPTIONS = {
    SURPRISE: "Surprise: higher is more open.",
    DEPTH: "Depth: lower is more open.",
    HOMOGENEITY: "Sameness: lower is more open.",
}
_ENCLOSED = (
    "Those with the greatest bubble depth, among users with at least a middling history. Each listed item stands "
    "beside the item, already known or higher in the list, that it is most like and that holds its surprise down."
)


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
        spec, cautions = result.spec, result.cautions
    else:
        verdicts = [verdict for system, verdict in result.verdicts.items() if system != result.baseline]
        report = Report([], list(_score_sections(result)), verdicts)
        title = "Filter-bubble audit"
        users = max(len(scores.by_user) for scores in result.audit.systems.values())
        lead = f"The lists of {users:,} users, against {data}."
        counts = {}
        for name, left_out in result.left_out.items():
            counts |= tables.spoken_counts(left_out, f"{name}: ")
        spec, cautions = result.audit.spec, ()
    values: dict[str, Any] = {
        "title": title,
        "lead": lead,
        "gate": result.gate,
        "counts": counts,
        "spec": spec,
        "cautions": cautions,
    }
    return page("audit.html", report, **values).encode()


def _score_sections(result: Score) -> Iterator[Section]:
    audit = result.audit
    exhibits: list[Exhibit] = [
        _narrow(name, _CAPTIONS[name], partial(draw.side_by_side, audit, name)) for name in _CAPTIONS
    ]
    exhibits.append(tables.systems_table(audit))
    if len(audit.between_systems):
        exhibits.append(tables.differences_table(audit.between_systems))
    text = "The yardsticks are lists of the most popular items, and of random ones, for the same users."
    yield Section("Side by side", text, exhibits)

    exhibits = [
        _narrow(name, _CAPTIONS[name], partial(draw.spread_of_users, audit, name)) for name in (DEPTH, SURPRISE)
    ]
    yield Section("How users are spread", "A mean can hide a group of users who fare quite differently.", exhibits)

    accuracy = main_accuracy(audit.measures)
    if accuracy is None:
        yield Section(
            "Accuracy against depth", "Not measured: it needs what users chose afterwards (`--held-out`).", []
        )
    else:
        exhibits = [
            _narrow(
                "accuracy",
                "Each system. The best place is high and to the left.",
                partial(draw.accuracy_against_depth, audit, accuracy),
            ),
            _narrow(
                "fifths",
                "Within each system, across its users.",
                partial(draw.accuracy_by_depth, audit.systems, accuracy),
            ),
        ]
        yield Section(
            "Accuracy against depth", "Accuracy is how well the lists find what users went on to choose.", exhibits
        )

    judged = {name: scores for name, scores in audit.systems.items() if name != result.baseline}
    exhibits = [_most_served(scores, result.dataset, name) for name, scores in judged.items()]
    yield Section("The items served most", "If a few items fill most lists, everyone is in the same bubble.", exhibits)
    exhibits = [table for name, scores in judged.items() for table in _most_enclosed(scores, result.dataset, name)]
    yield Section("The most enclosed users", _ENCLOSED, exhibits)

    exhibits, notes = [], []
    for name, segments in result.segments[result.segments.system.isin(judged)].groupby("system", sort=False):
        exhibits.append(tables.segments_table(segments, name))
        notes += [f"{name}: {finding}" for finding in segment_findings(segments)]
    if exhibits:
        text = (
            "Depth tends to fall as a history grows, so a segment of light users can look more enclosed for that alone."
        )
        yield Section("Who is in a bubble", text, exhibits, notes)


def _drift_sections(result: Drift) -> Iterator[Section]:
    periods = {"your lists": result.periods}
    exhibits: list[Exhibit] = [
        _narrow(name, _CAPTIONS[name], partial(draw.timeline, periods, name)) for name in THREE_MEASURES
    ]
    text = "Each list is scored against what its user knew, and the catalogue that existed, when it was made."
    yield Section("Over time", text, [*exhibits, tables.periods_table(result)])

    numbers = list(result.timeline)
    ends = {result.name(number): result.timeline[number].system for number in (numbers[0], numbers[-1])}
    looks = dict(zip(ends, draw.FIRST_AND_LAST, strict=True))
    exhibits = []
    for measure in (DEPTH, SURPRISE):
        values = {period: scores.by_user[measure] for period, scores in ends.items()}
        exhibits.append(_narrow(f"spread-{measure}", _CAPTIONS[measure], partial(draw.spread, values, looks, measure)))
    yield Section("How users are spread", "The first period and the last.", exhibits)

    exhibits = [_most_served(scores, result.dataset, period) for period, scores in reversed(ends.items())]
    yield Section("The items served most", "If a few items fill most lists, everyone is in the same bubble.", exhibits)
    last = result.verdict.last
    yield Section("The most enclosed users", _ENCLOSED, list(_most_enclosed(ends[last], result.dataset, last)))
    if len(result.segments):
        yield Section("Who it affects", "", [tables.drift_segments_table(result.segments)])


def _narrow(name: str, caption: str, drawing: partial[object]) -> Figure:
    return Figure(name, caption, drawing, is_narrow=True)


def _item_names(dataset: Dataset, items: np.ndarray) -> list[str]:
    ids = dataset.catalogue.names(items)
    if dataset.items.titles is None:
        return ids
    return [title[:70] or label for title, label in zip(dataset.items.titles[items], ids, strict=True)]


def _most_served(scores: Scores, dataset: Dataset, name: str) -> Table:
    reach = scores.lists.reach
    items = np.argsort(-reach, kind="stable")[: min(ITEMS_SHOWN, np.count_nonzero(reach))]
    popularity = dataset.ratings.popularity
    frame = pd.DataFrame({"item": _item_names(dataset, items)})
    frame["in lists"] = [f"{share:.1%}" for share in reach[items] / len(scores.lists)]
    frame["rank by popularity"] = [1 + np.count_nonzero(popularity > popularity[item]) for item in items]
    return Table("served", f"{name}: {np.count_nonzero(reach):,} distinct items in all.", frame)


def _most_enclosed(scores: Scores, dataset: Dataset, name: str) -> Iterator[Table]:
    """Anyone with a history of one or two items is easily enclosed, and says little about the system."""
    rows = scores.rows.reset_index(names="user")
    rows = rows[rows[DEPTH].notna() & (rows.history_size >= rows.history_size.median())]
    rows = rows.sort_values([DEPTH, SURPRISE], ascending=[False, True], kind="stable").drop_duplicates("user")
    assert scores.items is not None
    for number, row in rows.head(USERS_SHOWN).iterrows():
        entries = scores.lists.items.entries(np.array([number]))[:ITEMS_SHOWN]
        why = explained(scores, dataset, np.array([number])).head(ITEMS_SHOWN)
        frame = pd.DataFrame({"served": _item_names(dataset, scores.lists.items.values[entries])})
        frame["most like"] = _item_names(dataset, scores.items.nearest[entries])
        frame["which is"] = np.where(why.nearest_from == "list", "higher in the list", "already known")
        frame["distance"] = why.surprise.astype(float)
        caption = (
            f"{name}: user {why.user_id[0]} knows {row.history_size:,} items. Depth {row[DEPTH]:.2f}, normalised "
            f"surprise {row[SURPRISE]:.2f}."
        )
        yield Table("enclosed", caption, frame)
