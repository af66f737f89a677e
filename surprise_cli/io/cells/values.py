"""Numbers and truth values as people write them in a cell, and tests of what a column holds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

type Cells = pa.Array | pa.ChunkedArray

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MISSING = r"(?i)^(|na|n/a|nan|nat|null|none|\\N)$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"


class BadCell(ValueError):
    """Its message goes on from the cell's text, as in "is not a number"."""

    def __init__(self, row: int | np.integer, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def is_text(cells: Cells) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def is_list(cells: Cells) -> bool:
    kind = cells.type
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def joined(cells: Cells) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def blanked(text: Cells) -> Cells:
    """Trimmed, and null for each way to spell a missing value."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.match_substring_regex(text, _MISSING), None, text)


def all_match(text: Cells, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(text, pattern), min_count=0).as_py()


def any_match(text: Cells, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(text, pattern), min_count=0).as_py()


def numbers(cells: Cells) -> np.ndarray:
    """Floats, with NaN for a blank. A decimal comma is understood where it cannot mean thousands."""
    try:
        return np.array(cells.cast(pa.float64(), safe=False), dtype=float)
    except pa.ArrowException:
        if not is_text(cells):
            raise BadCell(0, "is not a number") from None
    text = pc.replace_substring(blanked(cells), "−", "-")
    has_comma = pc.match_substring_regex(text, r"^[-+\d.]*,[\d.,]*\d").fill_null(False)
    if pc.any(has_comma).as_py():
        if all_match(text.filter(has_comma), _THOUSANDS) or any_match(text, r"\."):
            problem = "has a comma that may mark thousands or decimals. Write plain numbers, like 1234.5"
            raise BadCell(np.argmax(has_comma), problem)
        text = pc.replace_substring(text, ",", ".")
    is_bad = pc.invert(pc.match_substring_regex(text, rf"{NUMBER}|^[-+]?inf$")).fill_null(False)
    if pc.any(is_bad).as_py():
        raise BadCell(np.argmax(is_bad), "is not a number")
    return np.array(text.cast(pa.float64()), dtype=float)


def judgements(cells: Cells) -> np.ndarray:
    """Numbers, with 1 for true or yes and 0 for false or no."""
    if is_text(cells):
        cells = pc.replace_substring_regex(cells, r"(?i)^\s*(true|t|yes|y)\s*$", "1")
        cells = pc.replace_substring_regex(cells, r"(?i)^\s*(false|f|no|n)\s*$", "0")
    return numbers(cells)
