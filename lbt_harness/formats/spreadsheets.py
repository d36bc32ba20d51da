"""Users' text stays text in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[=+\-@\t\r]")


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if _FORMULA.match(text):
        return f"'{text}"
    return text
