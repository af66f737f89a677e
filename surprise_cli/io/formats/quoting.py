"""Quotes in delimited text, rewritten to the one standard that the parsers know.

A quote counts only if it encloses a whole cell. Any other is part of the text, as in `12" single`.
"""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from surprise_cli.io import files
from surprise_cli.io.cells.values import all_match

_DOUBLED = r'(?:[^"]++|"")*+'
_ESCAPED = r'(?:[^"\\]++|\\.)*+'  # With backslashes, as Spark writes.


class QuotedRows(ValueError):
    """Quotes enclose what look like rows, from this line of the text on."""

    def __init__(self, line: int) -> None:
        super().__init__(line)
        self.line = line


def standardised(pieces: Iterable[str], separator: str, width: int | None = None) -> Iterator[str]:
    """Pieces of text that end with whole records. Given the table's `width`, quotes that swallow rows are refused."""
    held: list[str] = []
    rest = ""
    for piece in pieces:
        text = rest + piece
        done, rest = _standardise(text, separator, width, held, more=True)
        held.append(done)
        if not rest:
            yield "".join(held)
            held = []
    if rest:
        done, _ = _standardise(rest, separator, width, held, more=False)
        yield "".join([*held, done])


def _standardise(text: str, separator: str, width: int | None, held: list[str], more: bool) -> tuple[str, str]:
    """The text up to a quoted cell that may go on in the next piece, and the rest."""
    if '"' not in text or _is_standard(text, separator):
        return text, ""
    done = []
    end = 0
    for cell in _quoted_cell(separator, more).finditer(text):
        done.append(text[end : cell.start()])
        if cell.lastgroup == "unfinished":
            return "".join(done), text[cell.start() :]
        content = _content(cell)
        if width and "\n" in content and _holds_rows(content, separator, width):
            raise QuotedRows(sum(part.count("\n") for part in held + done))
        done.append('"' + content.replace('"', '""') + '"')
        end = cell.end()
    return "".join(done) + text[end:], ""


def _is_standard(text: str, separator: str) -> bool:
    """Whether each record is one line and all quotes are in order. It is far quicker than visiting each cell."""
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"{separator}\n]*)'
    return all_match(pa.array([text], pa.large_binary()), rf"\A(?:{cell}[{separator}\n])*{cell}\z")


def _quoted_cell(separator: str, more: bool) -> re.Pattern[str]:
    ends_cell = rf" *+(?=[{separator}\n]|\Z)"
    forms = [rf'"(?P<doubled>{_DOUBLED})"{ends_cell}', rf'"(?P<escaped>{_ESCAPED})"{ends_cell}']
    if more:
        forms.append(rf'(?P<unfinished>"(?={_DOUBLED}\Z|{_ESCAPED}\Z).{{0,{files.MAX_LINE_BYTES}}}+\Z)')
    forms.append(rf'(?P<stray>"[^{separator}\n]*+)')
    return re.compile(rf"(?<![^{separator}\n]) *+(?:{'|'.join(forms)})", re.DOTALL)


def _content(cell: re.Match[str]) -> str:
    if cell.lastgroup == "doubled":
        return cell["doubled"].replace('""', '"')
    if cell.lastgroup == "escaped":
        return re.sub(r'\\(["\\])', r"\1", cell["escaped"])
    return cell["stray"]


def _holds_rows(content: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines could as well be rows between two stray quotes."""
    first, *middle, last = content.split("\n")
    middle = [line for line in middle if line.strip()]
    if separator != "\t" and f"{separator} " in content:
        return False  # Prose puts a space after its commas.
    if middle:
        return all(line.count(separator) == width - 1 for line in middle)
    return first.count(separator) + last.count(separator) == width - 1
