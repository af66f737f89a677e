"""The look that all figures share. Matplotlib is imported only when one is drawn."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from typing import Any

# Okabe and Ito's colours, which stay distinct under colour blindness; each also has its own marker.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
_MARKERS = "osD^vPX*h"
MOST_PANELS = 48
_WIDTH = 10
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
    return "\n".join(textwrap.wrap(str(label), width, max_lines=2, placeholder="..."))


def panels(
    count: int,
    columns: int,
    height: float,
    x: str = "",
    y: str = "",
    legend: int = 0,
    gap: float = 0.6,
    left: float = 0.8,
) -> tuple[Any, list[Any]]:
    """A grid of axes. Margins are fixed, in inches, as an automatic layout would draw everything twice."""
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows, top, bottom = math.ceil(count / columns), 0.45 + 0.24 * math.ceil(legend / 3), 0.65
    total = rows * height + (rows - 1) * 0.75 + top + bottom
    width = _WIDTH if columns > 1 else 7.5
    each = (width - left - 0.25 - (columns - 1) * gap) / columns
    figure = Figure(figsize=(width, total))
    spacing = {"left": left / width, "right": 1 - 0.25 / width, "top": 1 - top / total, "bottom": bottom / total}
    grid = figure.add_gridspec(rows, columns, wspace=gap / each, hspace=0.75 / height, **spacing)
    figure.supxlabel(x, y=0.08 / total, fontsize="medium")
    figure.supylabel(y, x=0.08 / width, fontsize="medium")
    return figure, [figure.add_subplot(grid[n]) for n in range(count)]


def legend(figure: Any, named: dict[str, dict[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **style) for style in named.values()]
    figure.legend(
        handles,
        [" " + textwrap.shorten(name, 48, placeholder=name[:45]) for name in named],
        loc="upper center",
        ncols=3,
    )


def rendered(draw: Callable[[], Any], form: str = "svg") -> bytes:
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts draw the text.
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        draw().savefig(buffer, format=form, dpi=150, metadata=undated.get(form))
    return buffer.getvalue()
