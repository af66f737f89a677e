"""`score` and `evaluate`, from files of lists to their results."""

from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.data.lists import Lists, Matched
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.audit import Audit, audit, model_of_other_kind
from surprise_cli.evaluation.gates import Attendance, Thresholds, score_gate, unequal_lengths
from surprise_cli.evaluation.inputs import announce, match, measurement, parse_metrics, read_one_system
from surprise_cli.evaluation.options import ListOptions
from surprise_cli.evaluation.score.result import Score
from surprise_cli.evaluation.scores import SURPRISE, Measurement, Scores, metric_values
from surprise_cli.metrics import BUBBLE_METRICS, METRICS
from surprise_cli.metrics.accuracy import Accuracy, Ndcg, Recall
from surprise_cli.metrics.base import Jackknife, Metric

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

_NOT_METRICS = (SURPRISE, "content_depth", "taste_depth")


def score(
    evaluator: Evaluator,
    lists: Any,
    baseline: Any,
    metrics: Any,
    primitive: Any,
    segments: Any,
    yardsticks: bool,
    options: ListOptions,
    thresholds: Thresholds,
) -> Score:
    if thresholds.max_worse and baseline is None:
        raise ConfigError("--max-worse needs --baseline, the lists to compare with.")
    asked = parse_metrics(evaluator, metrics)
    thresholds = thresholds.model_copy(update={"max_worse": _by_column(thresholds.max_worse, asked)})
    chosen = _metrics(evaluator, asked, thresholds)

    files = evaluator.reader.systems(lists)
    baseline_name = None
    if baseline is not None:
        file = read_one_system(evaluator, baseline)
        baseline_name = file.name if file.name not in (*files, "lists") else "baseline"
        while baseline_name in files:
            baseline_name += "-2"
        files[baseline_name] = replace(file, name=baseline_name)
    attributes = None if segments is None else evaluator.reader.user_attributes(segments, evaluator.ratings)
    matched = {name: match(evaluator, file, options) for name, file in files.items()}
    systems = _sampled(evaluator, {name: each.lists for name, each in matched.items()}, options)
    how = measurement(evaluator, chosen, primitive, list(systems.values()), options)
    readings = evaluator.finish_reading()

    found = audit(evaluator, systems, how, yardsticks, model_of_other_kind(how.spec.model, evaluator.read))
    attendance = {name: _attendance(matched[name], systems[name], found.systems[name]) for name in systems}
    gate = score_gate(evaluator, found, how, attendance, thresholds, baseline_name)
    if options.users != "all":
        found = _with_totals_of_all_users(evaluator, found, how, matched)
    left_out = {"ratings": announce(evaluator.prepared.left_out)}
    for name, scores in found.systems.items():
        left_out[name] = announce(matched[name].left_out + scores.counts, f"{name}: ")
    cautions = {name: _cautions(found, name, attendance[name], matched[name]) for name in systems}
    return Score(found, evaluator.dataset, gate, left_out, readings, baseline_name, attributes, cautions)


def evaluate(evaluator: Evaluator, lists: Any, metrics: Any, primitive: Any, options: ListOptions) -> pd.DataFrame:
    chosen = parse_metrics(evaluator, metrics)
    matched = match(evaluator, read_one_system(evaluator, lists), options)
    how = measurement(evaluator, chosen, primitive, [matched.lists], options)
    evaluator.finish_reading()
    columns: dict[str, Any] = {"user_id": evaluator.ratings.users.column(matched.lists.users)}
    for name, value in metric_values(evaluator, matched.lists, how).items():
        columns[name] = value.value if isinstance(value, Jackknife) else value
    announce(evaluator.prepared.left_out + matched.left_out)
    return pd.DataFrame(columns)


def _column(measure: str, asked: list[Metric]) -> str:
    """A metric's bare name stands for it with the parameters that it was asked for with."""
    name = measure.strip().lower().replace("-", "_")
    columns = list(dict.fromkeys(metric.column for metric in asked if metric.name.replace("-", "_") == name))
    if name in columns or not columns:
        return name
    if len(columns) > 1:
        raise ConfigError(f"max_worse: '{measure}' could be any of {', '.join(columns)}. Name one of those.")
    return columns[0]


def _by_column(max_worse: dict[str, float], asked: list[Metric]) -> dict[str, float]:
    by_column = {_column(measure, asked): allowed for measure, allowed in max_worse.items()}
    if len(by_column) < len(max_worse):
        raise ConfigError("max_worse: a measure is given twice.")
    return by_column


def _metrics(evaluator: Evaluator, asked: list[Metric], thresholds: Thresholds) -> list[Metric]:
    """The three measures, what was asked for, whatever a gate names, and accuracy if it can be had."""
    chosen = [*BUBBLE_METRICS, *asked]
    if evaluator.held_out is not None and not any(isinstance(metric, Accuracy) for metric in chosen):
        chosen += [Recall(), Ndcg()]
    measured = [*_NOT_METRICS, *(metric.column for metric in chosen)]
    available = [name.replace("-", "_") for name in METRICS.members]
    for column in thresholds.max_worse:
        if column not in measured and column not in available:
            choices = dict.fromkeys([*measured, *available])
            raise ConfigError(f"max_worse: unknown measure '{column}'. {suggestion(column, choices)}")
        if column not in measured:
            chosen += parse_metrics(evaluator, column)
    return chosen


def _sampled(evaluator: Evaluator, systems: dict[str, Lists], options: ListOptions) -> dict[str, Lists]:
    """The same users for every system, so that comparisons stay paired."""
    if options.users == "all":
        return systems
    listed = np.unique(np.concatenate([lists.users for lists in systems.values()]))
    sample = sample_users(evaluator.ratings.users, listed, options.users, evaluator.options.seed)
    sampled = {name: lists.where(np.isin(lists.users, sample)) for name, lists in systems.items()}
    for name, lists in sampled.items():
        if not len(lists):
            raise ConfigError(f"users: none of the {len(sample):,} sampled users has a list from {name}. Sample more.")
    return sampled


def _attendance(matched: Matched, sampled: Lists, scores: Scores) -> Attendance:
    scale = len(matched.lists.distinct_users) / len(sampled.distinct_users)
    dropped = matched.left_out["listed_items_outside_catalogue"]
    share_dropped = dropped / (dropped + len(matched.listed.items.values))
    return Attendance(len(matched.listed.distinct_users), scale * scores.estimate(SURPRISE).users, share_dropped)


def _with_totals_of_all_users(
    evaluator: Evaluator, found: Audit, how: Measurement, matched: dict[str, Matched]
) -> Audit:
    """A sample's coverage would understate the system's. Yardsticks have only the sample's lists, so get none."""
    systems = {}
    for name, scores in found.systems.items():
        whole = replace(how, metrics=tuple(metric for metric in how.metrics if metric.column in scores.totals))
        totals = metric_values(evaluator, matched[name].lists, replace(whole, primitive=None))
        systems[name] = replace(scores, totals={name: float(np.asarray(value)) for name, value in totals.items()})
    yardsticks = {name: replace(scores, totals={}) for name, scores in found.yardsticks.items()}
    return replace(found, systems=systems, yardsticks=yardsticks)


def _cautions(found: Audit, name: str, attendance: Attendance, matched: Matched) -> tuple[str, ...]:
    cautions = list(attendance.shortfalls())
    if left_out := matched.left_out["known_items_left_out"]:
        share = left_out / (left_out + len(matched.lists.items.values))
        cautions.append(f"{share:.0%} of the listed items were already known, and are left out of this.")
    for first, second in combinations(found.systems, 2):
        if name == first and (phrase := unequal_lengths(found.systems[first], found.systems[second])):
            cautions.append(f"These lists and those of {second} {phrase}, so they do not compare. Pass --top-n.")
    return tuple(cautions)
