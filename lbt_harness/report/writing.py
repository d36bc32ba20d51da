"""Writes a study's report."""

import base64
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from lbt_harness.digests import digest, files_digest
from lbt_harness.files import atomic
from lbt_harness.report.contents import Report, long_table, report_of
from lbt_harness.report.latex import to_latex
from lbt_harness.report.markup import to_csv, to_markdown
from lbt_harness.report.results import Results
from lbt_harness.report.rows import LEAD_METRIC, SHOWN_METRICS
from lbt_harness.report.stamp import STAMP, Stamp
from lbt_harness.storage.records.agreement import AgreementStudy
from lbt_harness.storage.records.study import StudyRecord
from lbt_harness.storage.results import Result, to_json, versions

if TYPE_CHECKING:
    from lbt_harness.report.figures import Picture


def write_report(out: Path, result: Result[StudyRecord], toml: str) -> None:
    """Nothing is replaced until all is drafted. If nothing has changed, nothing is drawn.

    `toml` is the study file that reproduces the result.
    """
    json_text = to_json(result)
    here = Path(__file__).parent
    report_code = files_digest(sorted([*here.rglob("*.py"), *here.glob("*.html")]))
    key = digest([json_text, toml, report_code])
    earlier = Stamp.read(out)
    if earlier.is_whole and earlier.key == key and earlier.matches(out):
        return

    files = _files(result.record, json_text, toml)
    with ExitStack() as drafts:
        draft = drafts.enter_context(atomic(out / STAMP))
        draft.write_text(Stamp.of(key, files).text(), "utf-8")
        for name, content in files.items():
            draft = drafts.enter_context(atomic(out / name))
            draft.write_bytes(content)
    for name in earlier.files.keys() - files.keys():
        (out / name).unlink(missing_ok=True)


def _files(study: StudyRecord, json_text: str, toml: str) -> dict[str, bytes]:
    """By their paths in the study's folder."""
    from lbt_harness.report.agreement.figure import agreement_pictures
    from lbt_harness.report.figures import pictures

    results = Results(study)
    report = report_of(results)
    drawn = agreement_pictures(study) if isinstance(study, AgreementStudy) else pictures(results)
    texts = {
        "results.json": json_text,
        "results.csv": to_csv(long_table(study)),
        "tables.md": to_markdown(report),
        "tables.tex": to_latex(report.sheets),
        "reproduce.toml": toml,
        "report.html": _page(results, report, drawn, toml),
    }
    files = {name: text.encode("utf-8", "replace") for name, text in texts.items()}
    for picture in drawn:
        files[f"figures/{picture.name}.png"] = picture.png
        files[f"figures/{picture.name}.pdf"] = picture.pdf
    return files


def _page(results: Results, report: Report, drawn: list["Picture"], toml: str) -> str:
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("lbt_harness.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template("report.html").render(
        title=results.source,
        versions=versions(),
        failures=results.study.failures,
        report=report.without_repeats(),
        pictures=drawn,
        lead_metric=LEAD_METRIC,
        other_metrics=[metric for metric in SHOWN_METRICS if metric != LEAD_METRIC],
        toml=toml,
    )
