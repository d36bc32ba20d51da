"""The head of a study's report, on the terminal."""

import click
from rich.text import Text

from lbt_harness.cli.tables import empty_table, print_table
from lbt_harness.report.contents import report_of
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC
from lbt_harness.report.tables import Cell, Sheet
from lbt_harness.storage.records.study import StudyRecord


def show_report(study: StudyRecord) -> None:
    """The findings, and the tables that are not of one of the other metrics alone."""
    report = report_of(Results(study)).without_repeats()
    for finding in report.findings:
        click.echo(f"- {finding}")
    for sheet in report.sheets:
        if sheet.metric in (LEAD_METRIC, None):
            click.echo()
            _show_sheet(sheet)
    if report.notes:
        click.echo()
    for note in report.notes:
        click.secho(note, dim=True)
    if report.command:
        click.echo(f"\nTo run the cheapest setting:\n{report.command}")


def _show_sheet(sheet: Sheet) -> None:
    header, rows = sheet.flat()
    name_columns = len(header) - len(sheet.columns)
    table = empty_table(header, [column >= name_columns for column in range(len(header))])
    for row in rows:
        table.add_row(*map(_cell, row))
    print_table(table, sheet.title, [" ".join(sheet.caption)] if sheet.caption else [])


def _cell(cell: Cell) -> Text:
    text = Text()
    text.append(cell.value, "bold" if cell.is_best else None)
    if cell.spread:
        text.append(f" {cell.spread}", "dim")
    return text
