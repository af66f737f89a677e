"""Keeping users' text from running as a formula when a spreadsheet opens a CSV file."""

import pyarrow.compute as pc

from surprise_cli.io.cells.values import Cells, any_match

# What a spreadsheet would run. Leading apostrophes count too, so that guarding can be undone.
_FORMULA = r"'*[=+\-@\t\r]"


def guarded(text: Cells) -> Cells:
    """Put an apostrophe before anything that a spreadsheet would take for a formula."""
    if not any_match(text, f"^{_FORMULA}"):
        return text
    is_number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
    return pc.if_else(is_number, text, pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1"))


def unguarded(text: Cells) -> Cells:
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")
