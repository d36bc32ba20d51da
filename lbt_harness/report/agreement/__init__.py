"""The report of a study without ground truth. It speaks of agreement and of cost, and never of which run is right."""

from lbt_harness.report.agreement.tables import long_table, sheets
from lbt_harness.report.agreement.words import findings, notes

__all__ = ["findings", "long_table", "notes", "sheets"]
