"""A report's tables as LaTeX, each cut to fit a page."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from lbt_harness.report.latex_text import escaped
from lbt_harness.report.tables import Block, Cell, Sheet

# In digits of `\small` type, on a page of the article class.
PAGE_WIDTH = 75
COLUMN_GAP = 2
LONGEST_NAME = 22
"""A longer name is folded."""
PAGE_HEIGHT = 36
"""Lines of a table, which leave room for its caption."""
MOST_FLOATS = 16
"""LaTeX stops if too many tables are waiting for their places."""

_OPENING = r"""% Compile this file as it is, \input it, or copy a table into a document that uses the booktabs package.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\closetables{}
\else
  \documentclass{article}
  \IfFileExists{booktabs.sty}{\usepackage{booktabs}}{}
  \def\closetables{\end{document}}
  \begin{document}
\fi
\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
"""
_CLOSING = "\\closetables\n"


def to_latex(sheets: list[Sheet]) -> str:
    parts = [_OPENING]
    for count, table in enumerate((table for sheet in sheets for table in _tables(sheet)), 1):
        parts.append(table)
        if count % MOST_FLOATS == 0:
            parts.append("\\clearpage\n")
    if not sheets:
        parts.append("No run finished.\n")
    return "\n".join([*parts, _CLOSING])


def _tables(sheet: Sheet) -> Iterator[str]:
    """Columns that do not fit go in a tabular below, and rows that do not fit in another table."""
    column_groups = _column_groups(sheet)
    for index, blocks in enumerate(_pages(sheet.blocks, max(PAGE_HEIGHT // len(column_groups) - 2, 1))):
        caption = f"{sheet.title}, continued." if index else f"{sheet.title}. {' '.join(sheet.caption)}"
        tabulars = [_tabular(sheet, blocks, columns) for columns in column_groups]
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            r"\setlength{\tabcolsep}{4pt}",
            r"\caption{" + _breakable(caption) + "}",
            r"\medskip",
            "\n\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
        yield "\n".join(lines) + "\n"


def _name_widths(sheet: Sheet) -> list[int]:
    names = [sheet.name_headings, *(entry.names for block in sheet.blocks for entry in block.entries)]
    return [max(map(_length, column)) for column in zip(*names, strict=True)]


def _length(words: str) -> int:
    return math.ceil(sum(map(_letter_width, words)))


def _letter_width(letter: str) -> float:
    if letter >= "\N{CYRILLIC CAPITAL LETTER IE WITH GRAVE}":
        return 6  # It is written as a code point.
    if letter.isupper() or letter in "+±":
        return 1.5
    if letter in " .,:()":
        return 0.7
    return 1


def _column_groups(sheet: Sheet) -> list[list[int]]:
    """The indices of the columns, in groups that fit the page beside the names."""
    room = PAGE_WIDTH - sum(min(width, LONGEST_NAME) + COLUMN_GAP for width in _name_widths(sheet))
    rows = [entry.cells for block in sheet.blocks for entry in block.entries]
    groups: list[list[int]] = [[]]
    used = 0.0
    for column, heading in enumerate(sheet.columns):
        width = max(_length(heading), *(_cell_width(cells[column]) for cells in rows)) + COLUMN_GAP
        if groups[-1] and used + width > room:
            groups.append([])
            used = 0
        groups[-1].append(column)
        used += width
    return groups


def _cell_width(cell: Cell) -> float:
    """The spread is in smaller type."""
    return _length(cell.value) + 0.9 * _length(cell.spread)


def _pages(blocks: list[Block], height: int) -> list[list[Block]]:
    """A block is cut only if it is longer than a page."""
    pages: list[list[Block]] = [[]]
    used = 0
    for block in blocks:
        entry_height = max(1 + _length(name) // LONGEST_NAME for entry in block.entries for name in entry.names)
        most_entries = max(height // entry_height, 1)
        for start in range(0, len(block.entries), most_entries):
            part = replace(block, entries=block.entries[start : start + most_entries])
            lines = len(part.entries) * entry_height + 1
            if pages[-1] and used + lines > height:
                pages.append([])
                used = 0
            pages[-1].append(part)
            used += lines
    return pages


def _tabular(sheet: Sheet, blocks: list[Block], columns: list[int]) -> str:
    folds = [width > LONGEST_NAME for width in _name_widths(sheet)]
    alignments = [f"p{{{LONGEST_NAME // 2}em}}" if is_folded else "l" for is_folded in folds] + ["r"] * len(columns)
    header = [*sheet.name_headings, *(sheet.columns[column] for column in columns)]
    lines = [r"\begin{tabular}{" + "".join(alignments) + "}", r"\toprule", _row(list(map(escaped, header)))]
    for block in blocks:
        lines.append(r"\midrule")
        if block.title:
            lines.append(_block_title(block.title, len(header)))
        for entry in block.entries:
            names = [_name(name, is_folded) for name, is_folded in zip(entry.names, folds, strict=True)]
            lines.append(_row(names + [_cell(entry.cells[column]) for column in columns]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _block_title(title: str, span: int) -> str:
    is_folded = _length(title) > PAGE_WIDTH // 2
    alignment = r"p{0.7\linewidth}" if is_folded else "l"
    return _row([rf"\multicolumn{{{span}}}{{{alignment}}}{{\itshape {_name(title, is_folded)}}}"])


def _name(name: str, is_folded: bool) -> str:
    if is_folded:
        return rf"\rightskip=0pt plus 1fil {_breakable(name)}"
    return escaped(name)


def _breakable(words: str) -> str:
    """A line may also end within a long label, after a comma, a colon or a slash."""
    return re.sub(r"(?<=[,:/])(?=[A-Za-z])", r"\\allowbreak{}", escaped(words))


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell) -> str:
    value = _figures(cell.value)
    if cell.is_best:
        value = rf"\textbf{{{value}}}"
    if cell.spread:
        value += rf" {{\scriptsize {_figures(cell.spread)}}}"
    return value


def _figures(words: str) -> str:
    return escaped(words).replace("-", "$-$")
