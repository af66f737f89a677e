"""The look that all figures share. Matplotlib is imported only when one is drawn."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from surprise_cli.core.display_text import printable

# Okabe and Ito's colours, which stay distinct under colour blindness; each also has its own marker.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
GREY = "#707070"
MOST_PANELS = 48
NARROW = 4.3  # Inches. At this width, text is still legible on a phone.
_MARKERS = "osD^vPX*h"
_WIDE = 10
_STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "surprise",
}


def styles(names: Iterable[str]) -> dict[str, dict[str, str]]:
    distinct = enumerate(dict.fromkeys(names))
    return {name: {"color": COLOURS[n % len(COLOURS)], "marker": _MARKERS[n % len(_MARKERS)]} for n, name in distinct}


def wrapped(label: str, width: int = 34) -> str:
    return "\n".join(textwrap.wrap(printable(label), width, max_lines=2, placeholder="..."))


def panels(
    count: int,
    columns: int,
    height: float,
    x: str = "",
    y: str = "",
    legend: int = 0,
    gap: float = 0.6,
    left: float = 0.8,
    width: float | None = None,
) -> tuple[Any, list[Any]]:
    """A grid of axes, under room for a `legend` of so many names.

    Margins are fixed, in inches, as an automatic layout would draw everything twice.
    """
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = width or (_WIDE if columns > 1 else 7.5)
    top = (0.45 if width > NARROW else 0.2) + 0.24 * math.ceil(legend / _legend_columns(width))
    bottom = 0.65
    total = rows * height + (rows - 1) * 0.75 + top + bottom
    each = (width - left - 0.25 - (columns - 1) * gap) / columns
    figure = Figure(figsize=(width, total))
    margins = {"left": left / width, "right": 1 - 0.25 / width, "top": 1 - top / total, "bottom": bottom / total}
    grid = figure.add_gridspec(rows, columns, wspace=gap / each, hspace=0.75 / height, **margins)
    figure.supxlabel(x, y=0.08 / total, fontsize="medium")
    figure.supylabel(y, x=0.08 / width, fontsize="medium")
    return figure, [figure.add_subplot(grid[n]) for n in range(count)]


def narrow_panel(height: float, x: str = "", y: str = "", legend: int = 0, left: float = 0.75) -> tuple[Any, Any]:
    figure, (ax,) = panels(1, 1, height, x, y, legend, left=left, width=NARROW)
    return figure, ax


def _legend_columns(width: float) -> int:
    return 3 if width > NARROW else 2


def legend(figure: Any, named: dict[str, dict[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    width = figure.get_figwidth()
    longest = 45 if width > NARROW else 22
    # The leading space keeps a name that begins with an underscore from being hidden.
    labels = [" " + printable(name if len(name) <= longest else f"{name[: longest - 3]}...") for name in named]
    handles = [Line2D([], [], **style) for style in named.values()]
    figure.legend(handles, labels, loc="upper center", ncols=_legend_columns(width))


def rendered(draw: Callable[[], Any], form: str = "svg") -> bytes:
    import matplotlib

    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts draw the text.
        draw().savefig(buffer, format=form, dpi=150, metadata=undated.get(form))
    return printable(buffer.getvalue().decode()).encode() if form == "svg" else buffer.getvalue()
