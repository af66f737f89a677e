"""`score` and `evaluate`, from files of lists to their results."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError, examples, suggestion
from surprise_cli.data.lists import ListFile, Lists, Matched
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.audit import Audit, audit, bubble_metrics
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.gates import Attendance
from surprise_cli.evaluation.inputs import (
    announce,
    as_served,
    match,
    parse_metrics,
    plan_for,
    read_one_system,
    read_segments,
)
from surprise_cli.evaluation.measurements import Measurements, aligned
from surprise_cli.evaluation.measuring import Plan, evaluate, measure
from surprise_cli.evaluation.options import JobOptions, ListOptions, Margin, ScoreOptions
from surprise_cli.evaluation.score.gate import score_gate, unequal_lengths, unlike_arms
from surprise_cli.evaluation.score.result import Score
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.accuracy import Ndcg, Recall, main_accuracy
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import SURPRISE, NormalisedSurprise


def score(context: Context, options: ScoreOptions) -> Score:
    asked = parse_metrics(context, options.metrics)
    options = options.model_copy(update={"max_worse": _by_column(options.max_worse, asked)})
    metrics = _metrics(context, asked, options.max_worse)

    files, baseline = _systems(context, options)
    attributes = read_segments(context, options.segments)
    matched = {name: match(context, file, options) for name, file in files.items()}
    systems = _sampled(context, {name: each.lists for name, each in matched.items()}, options)
    plan = plan_for(context, metrics, systems.values(), options)
    readings = context.reader.require_named_columns()

    served = {name: as_served(context, file, options) for name, file in files.items()}
    found = audit(context, systems, plan, options.yardsticks, served=served)
    found = replace(found, unpaired=options.unpaired)
    attendance = {name: _attendance(matched[name], systems[name], found.systems[name]) for name in systems}
    if options.users != "all":
        found = _with_totals_of_all_users(context, found, plan, matched)
    gate = score_gate(found, attendance, options, baseline, attributes)
    left_out = {"ratings": announce(context.prepared.left_out)}
    for name, measured in found.systems.items():
        left_out[name] = announce(matched[name].left_out + measured.counts, f"{name}: ")
    cautions = {name: _cautions(found, name, attendance[name], matched[name]) for name in systems}
    return Score(found, context.dataset, gate, left_out, readings, baseline, attributes, cautions)


def _systems(context: Context, options: ScoreOptions) -> tuple[dict[str, ListFile], str | None]:
    """With the baseline last, and its name."""
    files = context.reader.systems(options.lists)
    given, name = options.baseline, None
    if isinstance(given, str | Path) and str(given) in files and not Path(given).exists():
        name = str(given)
        files[name] = files.pop(name)
    elif given is not None:
        file = read_one_system(context, given)
        name = file.name if file.name not in (*files, "lists") else "baseline"
        while name in files:
            name += "-2"
        files[name] = replace(file, name=name)
    elif options.max_worse:
        arms = f", or the name of one of these: {examples(files)}" if len(files) > 1 else ""
        raise ConfigError(f"--max-worse needs --baseline, the lists to compare with{arms}.")
    if len(files) < 2 and (options.unpaired or name):
        raise ConfigError(
            "There is only one system to compare. Give another file, or name the column of arms: --column system=NAME."
        )
    return files, name


def evaluate_lists(context: Context, options: JobOptions) -> pd.DataFrame:
    metrics = parse_metrics(context, options.metrics)
    file = read_one_system(context, options.lists)
    matched = match(context, file, options)
    plan = plan_for(context, metrics, [matched.lists], options)
    context.reader.require_named_columns()
    served = as_served(context, file, options) if any(metric.sees_every_item for metric in metrics) else None
    evaluated = evaluate(context, matched.lists, plan, served).values()
    columns = {each.metric.column: aligned(each.values.value, each.users, matched.lists.users) for each in evaluated}
    announce(context.prepared.left_out + matched.left_out)
    return pd.DataFrame({"user_id": context.ratings.users.column(matched.lists.users)} | columns)


def _column(measure: str, asked: list[Metric]) -> str:
    """A metric's bare name stands for it with the parameters that it was asked for with."""
    name = measure.strip().lower().replace("-", "_")
    columns = list(dict.fromkeys(metric.column for metric in asked if metric.name.replace("-", "_") == name))
    if name in columns or not columns:
        return name
    if len(columns) > 1:
        raise ConfigError(f"max_worse: '{measure}' could be any of {', '.join(columns)}. Name one of those.")
    return columns[0]


def _by_column(max_worse: dict[str, Margin], asked: list[Metric]) -> dict[str, Margin]:
    by_column = {_column(measure, asked): allowed for measure, allowed in max_worse.items()}
    if len(by_column) < len(max_worse):
        raise ConfigError("max_worse: a measure is given twice.")
    return by_column


def _metrics(context: Context, asked: list[Metric], gated: Iterable[str]) -> list[Metric]:
    """Those of a bubble, what was asked for, accuracy if it can be had, and whatever a gate names."""
    chosen = [NormalisedSurprise(), *bubble_metrics(context, context.options.model), *asked]
    if context.held_out is not None and not main_accuracy(chosen):
        chosen += [Recall(), Ndcg()]
    measured = [metric.column for metric in chosen]
    available = [name.replace("-", "_") for name in METRICS.members]
    for column in gated:
        if column not in measured and column not in available:
            choices = dict.fromkeys([*measured, *available])
            raise ConfigError(f"max_worse: unknown measure '{column}'. {suggestion(column, choices)}")
        if column not in measured:
            chosen += parse_metrics(context, column)
    return chosen


def _sampled(context: Context, systems: dict[str, Lists], options: ListOptions) -> dict[str, Lists]:
    """The same users for every system, so that comparisons stay paired."""
    if options.users == "all":
        return systems
    listed = np.unique(np.concatenate([lists.users for lists in systems.values()]))
    sample = sample_users(context.ratings.users, listed, options.users, context.options.seed)
    sampled = {name: lists.where(np.isin(lists.users, sample)) for name, lists in systems.items()}
    for name, lists in sampled.items():
        if not len(lists):
            raise ConfigError(f"users: none of the {len(sample):,} sampled users has a list from {name}. Sample more.")
    return sampled


def _attendance(matched: Matched, sampled: Lists, measured: Measurements) -> Attendance:
    scale = len(matched.lists.distinct_users) / len(sampled.distinct_users)
    dropped = matched.left_out["listed_items_outside_catalogue"]
    share_dropped = dropped / (dropped + len(matched.listed.items.values))
    return Attendance(len(matched.listed.distinct_users), scale * measured.estimate(SURPRISE).users, share_dropped)


def _with_totals_of_all_users(context: Context, found: Audit, plan: Plan, matched: dict[str, Matched]) -> Audit:
    """A sample's coverage would understate the system's. Yardsticks have only the sample's lists, so get none."""
    totals = next(iter(found.systems.values())).totals
    plan = replace(plan.where(lambda metric: metric.column in totals), primitive=None)
    systems = {}
    for name, measured in found.systems.items():
        whole = measure(context, matched[name].lists, plan)
        systems[name] = replace(measured, totals=whole.totals, evaluated=measured.evaluated | whole.evaluated)
    yardsticks = {name: replace(measured, totals={}) for name, measured in found.yardsticks.items()}
    return replace(found, systems=systems, yardsticks=yardsticks)


def _cautions(found: Audit, name: str, attendance: Attendance, matched: Matched) -> tuple[str, ...]:
    cautions = list(attendance.shortfalls())
    if left_out := matched.left_out["known_items_left_out"]:
        share = left_out / (left_out + len(matched.lists.items.values))
        cautions.append(f"{share:.0%} of the listed items were already known, and are left out of this.")
    for first, second in combinations(found.systems, 2):
        if name == first and (phrase := unequal_lengths(found.systems[first], found.systems[second])):
            cautions.append(f"These lists and those of {second} {phrase}, so they do not compare. Pass --top-n.")
        if name == first and found.unpaired:
            cautions += filter(None, [unlike_arms(found.systems[first], found.systems[second])])
    return tuple(cautions)
