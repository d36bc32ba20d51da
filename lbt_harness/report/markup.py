"""The long table as CSV, and the report as Markdown. Users' text stays text in each."""

import csv
import html
import io
import textwrap
from collections.abc import Iterable

from lbt_harness.formats.spreadsheets import inert
from lbt_harness.report.contents import Report
from lbt_harness.report.rows import Value
from lbt_harness.report.tables import Cell, Sheet

_MARKDOWN_ESCAPES = str.maketrans({letter: f"\\{letter}" for letter in "\\`*_[]|$~#"})


def to_csv(rows: list[dict[str, Value]]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(rows[0] if rows else ())
    for row in rows:
        writer.writerow(map(_csv_cell, row.values()))
    return file.getvalue()


def _csv_cell(value: Value) -> Value:
    return inert(value) if isinstance(value, str) else value


def to_markdown(report: Report) -> str:
    parts = [_markdown_list("Findings", report.findings), *map(_markdown_table, report.sheets)]
    if report.notes:
        parts.append(_markdown_list("Notes", report.notes))
    if report.command:
        parts.append(f"## To run the cheapest setting\n\n{textwrap.indent(report.command, '    ')}")
    return "\n\n".join(parts) + "\n"


def _markdown_list(title: str, sentences: list[str]) -> str:
    return "\n".join([f"## {title}", "", *(f"- {_markdown(sentence)}" for sentence in sentences)])


def _markdown_table(sheet: Sheet) -> str:
    header, rows = sheet.flat()
    name_columns = len(header) - len(sheet.columns)
    alignments = ["---"] * name_columns + ["--:"] * len(sheet.columns)
    lines = [f"## {_markdown(sheet.title)}", "", _markdown_row(map(_markdown, header)), _markdown_row(alignments)]
    lines += [_markdown_row(map(_markdown_cell, row)) for row in rows]
    lines += ["", _markdown(" ".join(sheet.caption))]
    return "\n".join(lines)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _markdown_cell(cell: Cell) -> str:
    value = _markdown(cell.value)
    if cell.is_best:
        value = f"**{value}**"
    return f"{value} {cell.spread}".strip()


def _markdown(words: str) -> str:
    return html.escape(" ".join(words.split()), quote=False).translate(_MARKDOWN_ESCAPES)
