"""What `score` and `drift` say in a terminal, in a pull request, and to a script."""

from dataclasses import asdict
from typing import Any

from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.gates import Gate
from surprise_cli.evaluation.score.result import Score
from surprise_cli.evaluation.segments import segment_findings
from surprise_cli.evaluation.verdict import Verdict
from surprise_cli.report import tables
from surprise_cli.report.parts import ReportTable
from surprise_cli.report.table_formats import as_markdown, as_text, markdown_text, wrapped

_FALLS_SHOWN = 5


def verdict_text(verdict: Verdict) -> str:
    lines = [wrapped(f"The verdict on {verdict.system}: {verdict.headline}")]
    lines += [wrapped(line, "  ") for line in (*verdict.reasons, f"Next: {verdict.next_step}")] + [""]
    for finding in verdict.findings:
        lines += [wrapped(f"{finding.question} {finding.answer}.", "- "), wrapped(finding.evidence, "  ")]
    lines += [wrapped(caution, "! ") for caution in verdict.cautions]
    return "\n".join(lines) + "\n"


def _gate_text(gate: Gate) -> list[str]:
    if not gate.is_set:
        return []
    return ["\n".join([gate.headline, *(wrapped(line, "- ") for line in gate.lines)]) + "\n"]


def _texts(*shown: ReportTable) -> list[str]:
    return [as_text(table) for table in shown if len(table.frame)]


def score_text(result: Score) -> str:
    parts = [verdict_text(verdict) for system, verdict in result.verdicts.items() if system != result.baseline]
    parts += _texts(tables.systems_table(result.audit), tables.differences_table(result.audit.between_systems))
    for system, segments in result.segments.groupby("system", sort=False):
        if system != result.baseline:
            parts += _texts(tables.segments_table(segments, system))
            parts += ["".join(wrapped(finding, "- ") + "\n" for finding in segment_findings(segments))]
    return "\n".join(filter(None, [*_gate_text(result.gate), *parts]))


def drift_text(result: Drift) -> str:
    falls = ReportTable(
        "falls", "The users whose surprise fell most.", result.changes.query("change < 0").head(_FALLS_SHOWN)
    )
    parts = _texts(tables.periods_table(result), tables.drift_segments_table(result.segments), falls)
    lines = [wrapped(result.verdict.headline), *(wrapped(detail, "- ") for detail in result.verdict.details)]
    lines += [wrapped(caution, "! ") for caution in result.cautions]
    return "\n".join([*_gate_text(result.gate), "\n".join(lines) + "\n", *parts])


def _bullets(lines: list[str] | tuple[str, ...]) -> str:
    return "".join(f"- {markdown_text(line)}\n" for line in lines)


def _gate_markdown(gate: Gate) -> list[str]:
    return [f"**{gate.headline}**\n", _bullets(gate.lines)] if gate.is_set else []


def score_markdown(result: Score) -> str:
    table = tables.systems_table(result.audit)
    parts = ["### Filter-bubble audit\n", *_gate_markdown(result.gate)]
    for system, verdict in result.verdicts.items():
        if system != result.baseline:
            parts.append(f"**{markdown_text(system)}: {verdict.headline}**\n")
            parts.append(_bullets([*verdict.reasons, f"Next: {verdict.next_step}", *verdict.cautions]))
    return "\n".join([*parts, as_markdown(table), markdown_text(table.caption) + "\n"])


def drift_markdown(result: Drift) -> str:
    verdict = result.verdict
    parts = ["### Filter-bubble drift\n", *_gate_markdown(result.gate), f"**{markdown_text(verdict.headline)}**\n"]
    return "\n".join(
        [*parts, _bullets([*verdict.details, *result.cautions]), as_markdown(tables.periods_table(result))]
    )


def _shared_json(result: Score | Drift) -> dict[str, Any]:
    checks = [asdict(check) | {"worse_by": check.worse_by and check.worse_by._asdict()} for check in result.gate.checks]
    return {
        "segments": result.segments,
        "left_out": result.left_out,
        "inputs": [asdict(reading) for reading in result.readings],
        "gate": {
            "outcome": result.gate.outcome,
            "headline": result.gate.headline,
            "exit_status": result.gate.exit_status,
            "users_needed": result.gate.users_needed,
            "checks": checks,
            "obstacles": result.gate.obstacles,
        },
        "passed": result.gate.passed,
    }


def score_json(result: Score) -> dict[str, Any]:
    """The first system's figures, then everything."""
    systems = result.summary[~result.summary.yardstick]
    measures = result.audit.systems[result.verdict.system].measures[1:]
    names = ["users", "mean", "ci_low", "ci_high", *measures, "already_known", "limits", "model", "distance"]
    return {
        "outcome": result.verdict.outcome,
        **systems.iloc[0][names].to_dict(),
        "verdict": str(result.verdict),
        "verdicts": [asdict(verdict) for verdict in result.verdicts.values()],
        "systems": systems,
        "yardsticks": result.summary[result.summary.yardstick],
        "comparisons": result.comparisons,
        "tests": result.tests,
        "interests": tables.main_interests(result.interests),
        **_shared_json(result),
    }


def drift_json(result: Drift) -> dict[str, Any]:
    return result.verdict.row() | {
        "worsened": result.verdict.worsened,
        "began": result.verdict.began,
        "alarms": [{"measure": each.measure, "meaning": each.meaning} for each in result.verdict.alarms],
        "episodes": [asdict(episode) for episode in result.verdict.episodes],
        "cautions": result.cautions,
        "limits": result.limits,
        "periods": result.periods,
        "fell_most": result.changes.query("change < 0").head(_FALLS_SHOWN),
        **_shared_json(result),
    }
