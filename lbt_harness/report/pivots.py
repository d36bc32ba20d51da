"""Tables with trackers as rows. The columns are the rates, d or the thresholds, or where none varies, the metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lbt_harness.report.grouping import axis_text
from lbt_harness.report.layout import Layout, Line, Panel
from lbt_harness.report.rows import Row
from lbt_harness.report.tables import Block, Cell, Entry, Sheet, text
from lbt_harness.report.wording import AXIS_NOUNS, named, named_at
from lbt_harness.storage.records.study import AxisValue

MISSING = Cell("\N{EN DASH}")


@dataclass(frozen=True)
class Quantity:
    """What a table shows of each run."""

    name: str
    metric: str | None
    cell: Callable[[Row], Cell]
    best: Callable[[list[float]], float] | None = None
    """`max` or `min`, if the best of each column of a block is to be marked."""


@dataclass(frozen=True)
class _Column:
    heading: str
    quantity: Quantity
    value: AxisValue


def metric_quantity(metric: str) -> Quantity:
    def cell(row: Row) -> Cell:
        spread = f"± {row.deviations[metric]:.1f}" if row.deviations else ""
        return Cell(text(row.metrics[metric]), spread)

    return Quantity(metric, metric, cell, best=min if metric == "IDSW" else max)


def pivots(
    layout: Layout, quantities: Sequence[Quantity], noun: str, qualifier: str, caption: list[str]
) -> list[Sheet]:
    """A table for each quantity, or one for all of them, which `noun` names. The `qualifier` follows in the title."""
    if layout.along is None:
        columns = [_Column(quantity.name, quantity, None) for quantity in quantities]
        return [_sheet(layout, columns, f"{noun.capitalize()} {qualifier}".strip(), caption, None)]
    sheets = []
    for quantity in quantities:
        columns = [_Column(_heading(layout.along, value), quantity, value) for value in layout.values]
        title = f"{quantity.name} {qualifier}".strip() + f", by {AXIS_NOUNS[layout.along]}"
        sheets.append(_sheet(layout, columns, title, caption, quantity.metric))
    return sheets


def _heading(axis: str, value: AxisValue) -> str:
    """A sweep of thresholds has many columns, so theirs are short."""
    return axis_text(value) if axis == "threshold" else named(axis, value)


def _sheet(layout: Layout, columns: list[_Column], title: str, caption: list[str], metric: str | None) -> Sheet:
    return Sheet(
        title=title,
        caption=caption,
        metric=metric,
        block_headings=layout.panel_axes,
        name_headings=layout.line_axes,
        columns=[column.heading for column in columns],
        blocks=[_block(layout, panel, columns) for panel in layout.panels],
    )


def _block(layout: Layout, panel: Panel, columns: list[_Column]) -> Block:
    cells_by_column = [_cells(panel.lines, column) for column in columns]
    entries = []
    for index, line in enumerate(panel.lines):
        names = [named_at(line.position, axis) for axis in layout.line_axes]
        entries.append(Entry(names, [cells[index] for cells in cells_by_column]))
    return Block([named(axis, panel.position[axis]) for axis in layout.panel_axes], entries)


def _cells(lines: list[Line], column: _Column) -> list[Cell]:
    """Figures that are equal as they are shown share the mark of the best. A figure alone gets none."""
    quantity = column.quantity
    cells = [quantity.cell(line.rows[column.value]) if column.value in line.rows else MISSING for line in lines]
    shown = [float(cell.value) for cell in cells if quantity.best and cell is not MISSING]
    if not quantity.best or len(shown) < 2:
        return cells
    best = quantity.best(shown)
    return [cell if cell is MISSING else replace(cell, is_best=float(cell.value) == best) for cell in cells]
