"""A table, once for every medium."""

from dataclasses import dataclass

from lbt_harness.report.rows import Value


@dataclass(frozen=True)
class Cell:
    value: str
    spread: str = ""
    """What follows the value: its standard deviation, or its interval."""
    is_best: bool = False


@dataclass(frozen=True)
class Entry:
    """A row of a table."""

    names: list[str]
    cells: list[Cell]


@dataclass(frozen=True)
class Block:
    """Rows that were run under the same conditions, which `names` give."""

    names: list[str]
    entries: list[Entry]

    @property
    def title(self) -> str:
        return ", ".join(filter(None, self.names))


@dataclass(frozen=True, kw_only=True)
class Sheet:
    title: str
    caption: list[str]
    """Its sentences. It may be pasted into a paper, so it says nothing of the command line."""
    metric: str | None
    """The one metric that it shows, if there is one."""
    block_headings: list[str]
    name_headings: list[str]
    columns: list[str]
    blocks: list[Block]

    def flat(self) -> tuple[list[str], list[list[Cell]]]:
        """The header and the rows, for a medium without blocks. Each row begins with the names of its block."""
        rows = []
        for block in self.blocks:
            for entry in block.entries:
                rows.append([*map(Cell, block.names + entry.names), *entry.cells])
        return [*self.block_headings, *self.name_headings, *self.columns], rows


def text(value: Value) -> str:
    """A figure as it is shown."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.1f}"
    return str(value)
