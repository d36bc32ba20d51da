"""What a report says, whatever the medium."""

from dataclasses import dataclass, replace

from lbt_harness.report import agreement
from lbt_harness.report.findings import findings
from lbt_harness.report.notes import study_notes
from lbt_harness.report.results import Results
from lbt_harness.report.rows import Value, tidy
from lbt_harness.report.sheets import sheets
from lbt_harness.report.tables import Sheet
from lbt_harness.storage.records.agreement import AgreementStudy
from lbt_harness.storage.records.study import StudyRecord


@dataclass(frozen=True)
class Report:
    findings: list[str]
    sheets: list[Sheet]
    notes: list[str]
    command: str | None = None
    """The run that it recommends."""

    def without_repeats(self) -> "Report":
        """To be read from the top: no caption says again what the findings or the first caption have said."""
        said = set(self.findings)
        shortened: list[Sheet] = []
        for sheet in self.sheets:
            shortened.append(replace(sheet, caption=[sentence for sentence in sheet.caption if sentence not in said]))
            said.update(self.sheets[0].caption)
        return replace(self, sheets=shortened)


def long_table(study: StudyRecord) -> list[dict[str, Value]]:
    """The rows of `results.csv`."""
    if isinstance(study, AgreementStudy):
        return agreement.long_table(study.agreement)
    return [row.columns() for row in tidy(study.all_runs)]


def report_of(results: Results) -> Report:
    study = results.study
    if isinstance(study, AgreementStudy):
        cheapest = study.agreement.cheapest
        command = cheapest.command if cheapest else None
        return Report(agreement.findings(study), agreement.sheets(study), agreement.notes(study), command)
    return Report(findings(results), sheets(results), study_notes(results.study.all_runs, results.means))
