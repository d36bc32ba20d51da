"""The names that people give to the columns of a table of boxes."""

import re

from lbt_harness.formats.layouts import Column

SPELLINGS: dict[Column, str] = {
    "frame": r"frame(id|idx|index|no|nr|num|number|count)?",
    "id": r"(track|tracker|object|obj|target)?id|identity|track",
    "left": r"(bb|bbox|box)?(left|x|x1|xmin|xtl)",
    "top": r"(bb|bbox|box)?(top|y|y1|ymin|ytl)",
    "width": r"(bb|bbox|box)?(width|w)",
    "height": r"(bb|bbox|box)?(height|h)",
    "right": r"(bb|bbox|box)?(right|x2|xmax|xbr)",
    "bottom": r"(bb|bbox|box)?(bottom|y2|ymax|ybr)",
    "score": r"conf|confidence|score|flag|consider|notignored",
    "class": r"(class|category|label|cls)(id)?",
    "visibility": r"vis|visibility|occluded|occlusion",
}
"""The names of each column, in lower case and with nothing but their letters and digits."""

WORDS = {
    "sequence": r"(sequence|seq|video|clip)(name|id)?",
    "image": r"(image|img|file)(name|file|path)?",
    "class name": r"(class|category|label|cls)name|(object|obj)(class|type)|species",
    "name": r"(object|obj)?name|type",
    "origin": r"origin",
}
"""The same for the columns that hold text. A mere name may be a class's, or an object's own."""

_CENTRE = r"c[xy]|[xy]c|.*cent(er|re).*"
_STANDS_FOR: dict[Column, Column] = {"right": "width", "bottom": "height"}


def named_columns(header: list[str]) -> dict[int, Column]:
    """By place. Of two names for one column the first counts, but a lone letter yields: x may be a world coordinate."""
    names = _plain(header)
    named: dict[int, Column] = {}
    for place in sorted(range(len(names)), key=lambda place: len(names[place]) == 1):
        for column, spelling in SPELLINGS.items():
            if re.fullmatch(spelling, names[place]) and role(column) not in map(role, named.values()):
                named[place] = column
    return named


def named_words(header: list[str]) -> dict[str, int]:
    """The place of each kind of text column. Of two names for one kind the first counts."""
    named: dict[str, int] = {}
    for place, name in enumerate(_plain(header)):
        for kind, spelling in WORDS.items():
            if re.fullmatch(spelling, name):
                named.setdefault(kind, place)
    return named


def names_a_box(header: list[str]) -> bool:
    return {"left", "top", "width", "height"} <= set(map(role, named_columns(header).values()))


def named_centres(header: list[str]) -> list[str]:
    return [name for name in _plain(header) if re.fullmatch(_CENTRE, name)]


def role(column: Column) -> Column:
    """A right edge stands for the width, and a bottom edge for the height."""
    return _STANDS_FOR.get(column, column)


def _plain(header: list[str]) -> list[str]:
    return [re.sub(r"[^a-z0-9]", "", name.lower()) for name in header]
