"""The layout that a table's header declares."""

from lbt_harness.formats.delimited import fail
from lbt_harness.formats.layouts import MOT16_TRUTH, RowLayout
from lbt_harness.formats.rows import Numbers
from lbt_harness.formats.spellings import named_centres, named_columns, role

_FRAME_AND_BOX = {"frame", "left", "top", "width", "height"}


def declared_layout(numbers: Numbers, default: RowLayout) -> RowLayout:
    """The format's own layout; or the header's, if it names the frame and the box; and otherwise `default`.

    Under a header that keeps MOTChallenge's order, a column of unknown name is what it is in `default`.
    """
    width = numbers.values.shape[1]
    header = numbers.header[:width]
    named = named_columns(header)
    places = {role(column): place for place, column in named.items()}
    if not _FRAME_AND_BOX.issubset(places):
        if centres := named_centres(header):
            cause = f"the column '{centres[0]}' is a centre; boxes are left, top, width, height"
            fail(numbers.path, numbers.header_line, cause)
        return numbers.layout or default
    if numbers.layout:
        return numbers.layout

    in_mot_order = all(place == MOT16_TRUTH.place(column) for column, place in places.items())
    if in_mot_order and ("id" in places or "id" in default):
        return RowLayout(tuple(named.get(place, column) for place, column in enumerate(default.columns)))
    return RowLayout(tuple(named.get(place, "unused") for place in range(width)))
