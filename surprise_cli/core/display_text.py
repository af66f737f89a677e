"""Text on its way to a terminal or a page."""

import re

# Control characters but for the new line, marks that reverse the direction of text, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: object) -> str:
    """Users' text can then neither move a cursor nor break an SVG."""
    return _UNPRINTABLE.sub(" ", str(text))


def spoken(name: str) -> str:
    """The name of a column or a count, as words."""
    return name.replace("_", " ")
