"""A report as one page that needs no network."""

import base64
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from surprise_cli.core.display_text import printable
from surprise_cli.report.canvas import rendered
from surprise_cli.report.parts import Figure, Report, ReportTable
from surprise_cli.report.table_formats import cells, numeric_columns

_FOLDED_FROM = 32
_MOST_ROWS = 1000


def page(template: str, report: Report, svg_of: Callable[[Figure], bytes] | None = None, **values: Any) -> str:
    """Every value is escaped. `svg_of` serves figures that have already been drawn."""
    import jinja2

    def image(figure: Figure) -> str:
        return base64.b64encode(svg_of(figure) if svg_of else rendered(figure.draw)).decode()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.tests["figure"] = lambda exhibit: isinstance(exhibit, Figure)
    return printable(
        environment.get_template(template).render(report=report, image=image, laid_out=_laid_out, **values)
    )


def _laid_out(table: ReportTable) -> dict[str, Any]:
    header, *rows = cells(replace(table, frame=table.frame.head(_MOST_ROWS)))
    size = len(table.frame)
    return {
        "header": header,
        "rows": rows,
        "numeric": numeric_columns(table),
        "size": size,
        "folded": size > _FOLDED_FROM,
    }
