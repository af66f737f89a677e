"""The gate of `score`. A change passes only if it is shown to be no worse than its margin allows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import SIGNIFICANT, holm, unpaired
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.gates import MOST_UNSCORED, Attendance, Check, Gate, too_few
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.options import ScoreOptions
from surprise_cli.evaluation.score.losses import Loss, loss_of
from surprise_cli.evaluation.segments import HISTORY_SIZE, segments_of
from surprise_cli.metrics.surprise import SURPRISE

LARGE_GROUP = 0.05  # Of the users. A smaller group can fail a gate, but need not be shown to pass it.
_NEAR_ZERO = 0.02  # Of accuracy.
_UNLIKE_ARMS = 0.001, 0.2  # The p, and the gap in standard deviations, beyond which arms were not drawn at random.


def score_gate(
    audit: Audit,
    attendance: dict[str, Attendance],
    options: ScoreOptions,
    baseline: str | None,
    attributes: pd.DataFrame | None,
) -> Gate:
    if not options.max_worse and options.fail_under is None and options.min_users is None:
        return Gate()
    checks, obstacles, needed = [], [], []
    for name, new in audit.systems.items():
        reasons = [*too_few(new.estimate(SURPRISE).users, options), *attendance[name].shortfalls()]
        if name != baseline and options.fail_under is not None:
            checks.append(_floor(name, new, options.fail_under))
        if name != baseline and baseline is not None and options.max_worse:
            old = audit.systems[baseline]
            wholes = {
                measure: loss_of(new, old, measure, margin, options.unpaired)
                for measure, margin in options.max_worse.items()
            }
            losses = [*wholes.values(), *_group_losses(new, old, options, attributes)]
            reasons += _unfit_to_compare(new, old, list(wholes.values()), options)
            found = list(_checks(name, baseline, losses, options, new, old))
            checks += found
            needed.append(_users_needed(new, old, losses, found, wholes))
        obstacles += [f"{name}: {reason}" for reason in reasons]
    return Gate(tuple(checks), tuple(obstacles), max(filter(None, needed), default=None))


def _floor(name: str, measured: Measurements, least: float) -> Check:
    mean = measured.estimate(SURPRISE).mean
    passed = bool(mean >= least)
    message = f"{name} scores {mean:.4f}, {'not under' if passed else 'under'} {least}"
    return Check(name, SURPRISE, least, passed, message)


def _group_losses(
    new: Measurements, old: Measurements, options: ScoreOptions, attributes: pd.DataFrame | None
) -> Iterator[Loss]:
    sizes = new.by_user.history_size.combine_first(old.by_user.history_size)
    for attribute, segment, inside in segments_of(sizes, attributes):
        if attribute == HISTORY_SIZE or (inside.mean() < LARGE_GROUP and inside.sum() < options.least_users):
            continue
        sides = new.among(sizes.index[inside]), old.among(sizes.index[inside])
        for measure, margin in options.max_worse.items():
            loss = loss_of(*sides, measure, margin, options.unpaired)
            in_baseline = sides[1].estimate(measure).users
            yield replace(loss, group=f"{attribute} {segment}", in_baseline=in_baseline, share=inside.mean())


def _checks(
    name: str, baseline: str, losses: list[Loss], options: ScoreOptions, new: Measurements, old: Measurements
) -> Iterator[Check]:
    """Every check must pass, so a pass needs no correction. A failure is corrected for all of them, by Holm."""
    blind = {measure: _why_blind(new, old, measure, options) for measure in options.max_worse}
    for loss, p in zip(losses, holm([loss.estimate.p for loss in losses]), strict=True):
        found = loss.bounded._replace(p=p)
        is_enough = found.users >= options.least_users
        allowed = f"{loss.allowed:.3g}" + (f" ({loss.margin})" if loss.margin.is_relative else "")
        change = f"worse by {found.text('.4f')}" if found.mean > 0 else f"better by {found.scaled(-1).text('.4f')}"
        passed: bool | None = None
        if loss.is_unchanged:
            passed, said = True, "unchanged"
        elif is_enough and found.mean > loss.allowed and p < SIGNIFICANT:
            passed, said = False, f"{change}: a clear loss, of more than {allowed}"
        elif blind[loss.measure]:
            if loss.group:
                continue
            said = blind[loss.measure]
        elif not options.unpaired and loss.in_baseline >= max(options.least_users, 2 * found.users):
            said = f"only {found.users:,} of the baseline's {loss.in_baseline:,} users can be compared"
        elif is_enough and loss.is_within:
            passed, said = True, f"{change}, within {allowed}"
        elif loss.share < LARGE_GROUP:
            continue
        elif not is_enough:
            said = f"only {found.users:,} users can be compared"
        else:
            said = f"{change}, so the loss may be more than {allowed}"
            said += "" if loss.allowed else "; a margin of 0 passes only the same lists, or a clear gain"
        subject = f"{name} against {baseline}, {loss.measure}" + (f", for {loss.group}" if loss.group else "")
        yield Check(name, loss.measure, loss.allowed, passed, f"{subject}: {said}", found, loss.group)


def _why_blind(new: Measurements, old: Measurements, measure: str, options: ScoreOptions) -> str:
    """A phrase, if even a broken system would show no loss on this measure."""
    evaluated = new.evaluated[measure]
    if obstacle := evaluated.metric.obstacle(evaluated.context):
        return f"this measure cannot tell. {obstacle.removesuffix('.')}"
    level = max(new.estimate(measure).mean, old.estimate(measure).mean)
    if evaluated.metric.reads_held_out and level < _NEAR_ZERO and level <= options.max_worse[measure].of(level):
        return (
            f"both systems have {level:.4f} or less, which even lists with no hit would be within the margin of. Check "
            f"that the held-out ids are the catalogue's, or give a relative margin, such as {measure}=2%"
        )
    return ""


def _users_needed(
    new: Measurements, old: Measurements, losses: list[Loss], checks: list[Check], wholes: dict[str, Loss]
) -> int | None:
    """To two figures. None if no check wants more users, or if no number would do."""
    undecided = {(check.measure, check.group) for check in checks if check.passed is None}
    required = [loss for loss in losses if loss.share >= LARGE_GROUP and not loss.is_unchanged]
    wanting = [loss for loss in required if (loss.measure, loss.group) in undecided and not loss.is_within]
    if not wanting:
        return None
    sized = [loss.no_surer_than(wholes[loss.measure]) for loss in required]
    growth = [loss.growth_needed(len(sized), (loss.measure, loss.group) in undecided) for loss in sized]
    users = max(growth) * max(len(new.by_user), len(old.by_user))
    if not math.isfinite(users):
        return None
    step = 10 ** max(math.floor(math.log10(users)) - 1, 0)
    return math.ceil(users / step) * step


def unequal_lengths(first: Measurements, second: Measurements) -> str:
    """A phrase, if lists differ in length: for over a tenth of the users that both have, or with none, on average."""
    mine, theirs = first.by_user.list_length.align(second.by_user.list_length, join="inner")
    if len(mine):
        differ = (mine != theirs).mean() > MOST_UNSCORED
    else:
        mine, theirs = first.by_user.list_length, second.by_user.list_length
        differ = abs(mine.mean() - theirs.mean()) > MOST_UNSCORED * theirs.mean()
    return f"differ in length ({mine.mean():.3g} items against {theirs.mean():.3g}, on average)" if differ else ""


def unlike_arms(first: Measurements, second: Measurements) -> str:
    """A sentence, if the histories of two arms differ by more than a random split would have them."""
    sizes = [np.log(each.by_user.history_size) for each in (first, second)]
    gap = unpaired(*sizes)
    if not (gap.p < _UNLIKE_ARMS[0] and abs(gap.mean) > _UNLIKE_ARMS[1] * pd.concat(sizes).std()):
        return ""
    mine, theirs = (np.exp(each.median()) for each in sizes)
    return (
        f"The arms' histories are not alike (a median of {mine:.0f} items against {theirs:.0f}), so users were not "
        "assigned at random, or the ratings go on into the test. Give the ratings from before it began."
    )


def _unfit_to_compare(new: Measurements, old: Measurements, losses: list[Loss], options: ScoreOptions) -> Iterator[str]:
    missing = len(old.by_user.index.difference(new.by_user.index))
    if options.unpaired:
        yield from filter(None, [unlike_arms(new, old)])
    elif missing > MOST_UNSCORED * len(old.by_user):
        yield (
            f"It has no list for {missing:,} of the baseline's {len(old.by_user):,} users, which is more than a tenth. "
            "For the arms of an A/B test, pass --unpaired."
        )
        return
    if phrase := unequal_lengths(new, old):
        yield f"Its lists and the baseline's {phrase}. To compare only their first items, pass --top-n."
    for loss in losses:
        yield from too_few(loss.estimate.users, options, f"compared on {loss.measure}")
