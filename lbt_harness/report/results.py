"""A study's figures, as its findings, tables and plots take them."""

from pathlib import Path

from lbt_harness.report.differences import Bootstrap, Difference
from lbt_harness.report.rows import LEAD_METRIC, Row, over_phases, tidy
from lbt_harness.storage.records.study import StudyRecord


class Results:
    def __init__(self, study: StudyRecord) -> None:
        self.study = study
        self.rows = tidy(study.all_runs)
        """The long table: a row for each run, phase and sequence, and one with the sequences pooled."""
        self.means = over_phases(self.rows)
        self.pooled = [row for row in self.means if row.pooled]
        """A row for each run of which every cell finished."""
        self.bootstrap = Bootstrap(self.rows)

    @property
    def source(self) -> str:
        """The name of the data."""
        if not self.study.runs:
            return "no finished run"
        request = self.study.runs[0].request
        return Path(request.source).name if request.source else request.dataset.label

    def difference(self, row: Row, against: Row) -> Difference:
        """In the lead metric."""
        return self.bootstrap.difference(row, against, LEAD_METRIC)
