"""A study's `report.html`, its figures and tables as files of their own, and its summary for the terminal."""

import json
from pathlib import Path
from typing import Any

from surprise_cli.core.components import without_folders
from surprise_cli.core.display_text import spoken
from surprise_cli.evaluation.study.results import StudyResult
from surprise_cli.io.writing import write_table
from surprise_cli.report.canvas import rendered
from surprise_cli.report.html import page
from surprise_cli.report.parts import Figure, Report, ReportTable
from surprise_cli.report.table_formats import as_latex, as_markdown, as_text, wrapped
from surprise_cli.report.text import verdict_text


def study_text(report: Report, manifest: dict[str, Any]) -> str:
    headline = report.headline
    table = as_text(ReportTable("", f"{manifest['name']}: {headline.caption.partition(' In bold')[0]}", headline.frame))
    findings = "\n".join(wrapped(finding, "- ") for finding in report.findings)
    verdicts = [verdict_text(verdict) for verdict in report.verdicts] if len(report.verdicts) == 1 else []
    return "\n".join([table, *verdicts, findings, ""])


def write_study_page(report: Report, result: StudyResult, manifest: dict[str, Any], folder: Path) -> None:
    drawn = {}
    for exhibit in (exhibit for section in report.sections for exhibit in section.exhibits):
        if isinstance(exhibit, Figure):
            drawn[exhibit.name] = rendered(exhibit.draw)
            (folder / "figures").mkdir(exist_ok=True)
            (folder / "figures" / f"{exhibit.name}.svg").write_bytes(drawn[exhibit.name])
        else:
            write_table(exhibit.frame, folder / "tables" / f"{exhibit.name}.csv")
            (folder / "tables" / f"{exhibit.name}.md").write_text(as_markdown(exhibit), encoding="utf-8")
            (folder / "tables" / f"{exhibit.name}.tex").write_text(as_latex(exhibit), encoding="utf-8")
    data = manifest["data"]
    counts = {f"items rejected: {reason}": count for reason, count in data["rejected_items"].items()}
    counts |= {spoken(what): count for what, count in data["left_out"].items()}
    counts |= {f"{spoken(what)} (all configs together)": count for what, count in manifest["flagged"].items()}
    html = page(
        "study.html",
        report,
        lambda figure: drawn[figure.name],
        title=manifest["name"],
        manifest=manifest,
        users=int(result.summary.users.max()),
        counts=counts,
        config=json.dumps(without_folders(manifest["config"]), indent=2, ensure_ascii=False, default=str),
    )
    (folder / "report.html").write_text(html, encoding="utf-8")
