"""`report.html`, and its figures and tables as files of their own."""

import base64
import json
from pathlib import Path
from typing import Any

from surprise_cli.io.writing import write_table
from surprise_cli.report import approximation, curiosity, drift, one_plus_random, surprise
from surprise_cli.report.canvas import rendered
from surprise_cli.report.formats import as_latex, as_markdown, cells, numeric_columns
from surprise_cli.report.parts import Figure, Folder, Report, Section, Table

_FOLDED_FROM, _MOST_ROWS = 32, 1000


def build_report(folder: Path, manifest: dict[str, Any]) -> Report:
    tables, config = Folder(folder), manifest["config"]
    reports = {
        "surprise": surprise.report,
        "approximation": approximation.report,
        "one-plus-random": one_plus_random.report,
        "curiosity": lambda tables: curiosity.report(tables, config["top_n"]),
        "replay": drift.report,
        "feedback": drift.report,
    }
    if config["study"]["name"] in reports:
        return reports[config["study"]["name"]](tables)
    return Report([], [Section("Results", "", [Table("summary", "Each config's summary.", tables["summary"])])])


def write_report(folder: Path, manifest: dict[str, Any]) -> None:
    import jinja2

    report, tables = build_report(folder, manifest), Folder(folder)
    shown = {id(exhibit): _saved(exhibit, folder) for section in report.sections for exhibit in section.exhibits}
    data = manifest["data"]
    counts = {f"items rejected: {reason}": count for reason, count in data["rejected_items"].items()} | data["left_out"]
    if "counts" in tables:
        counts |= {
            f"{what} (all configs together)": n for what, n in tables["counts"].groupby("what")["count"].sum().items()
        }
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True)
    page = template.render(
        manifest=manifest,
        report=report,
        users=tables["summary"].users.max(),
        shown=lambda exhibit: shown[id(exhibit)],
        counts=counts,
        config=json.dumps(manifest["config"], indent=2, ensure_ascii=False),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _saved(exhibit: Table | Figure, folder: Path) -> dict[str, Any]:
    """Write its files, and return what the page needs."""
    path = folder / ("figures" if isinstance(exhibit, Figure) else "tables") / exhibit.name
    path.parent.mkdir(exist_ok=True)
    if isinstance(exhibit, Figure):
        svg = rendered(exhibit.draw)
        path.with_suffix(".svg").write_bytes(svg)
        return {"image": base64.b64encode(svg).decode()}
    write_table(exhibit.frame, path.with_suffix(".csv"))
    path.with_suffix(".md").write_text(as_markdown(exhibit.frame), encoding="utf-8")
    path.with_suffix(".tex").write_text(as_latex(exhibit.frame), encoding="utf-8")
    header, *rows = cells(exhibit.frame.head(_MOST_ROWS))
    size = len(exhibit.frame)
    return {
        "header": header,
        "rows": rows,
        "numeric": numeric_columns(exhibit.frame),
        "size": size,
        "folded": size > _FOLDED_FROM,
    }
