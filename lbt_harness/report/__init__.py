"""All that a study writes beside its cells."""

import base64
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lbt_harness.digests import digest
from lbt_harness.files import atomic
from lbt_harness.report import tables
from lbt_harness.report.analysis import Row
from lbt_harness.results import to_json, versions

DOCUMENTS = ("results.json", "results.csv", "tables.md", "tables.tex", "reproduce.toml", "report.html")
FIGURES = ("rate", "period", "speed", "late", "stages")


def write_report(out: Path, result: Mapping[str, Any], table: list[Row], means: list[Row], recipe: str) -> None:
    """Nothing is replaced until all is drafted. If nothing has changed, nothing is drawn."""
    text, stamp = to_json(result), out / "cells" / "report.txt"
    mark, *earlier = stamp.read_text("utf-8").splitlines() if stamp.is_file() else [""]
    if mark == digest([text, recipe]) and all((out / name).is_file() for name in earlier):
        return
    from lbt_harness.report.figures import pictures

    sheets, drawn = tables.sheets(result, means), list(pictures(result, means))
    texts = {
        "results.json": text,
        "results.csv": tables.to_csv(table),
        "tables.md": "\n".join(map(tables.to_markdown, sheets.values())),
        "tables.tex": "\n".join(map(tables.to_latex, sheets.values())),
        "reproduce.toml": recipe,
        "report.html": _page(result, sheets, drawn, recipe),
    }
    files = {name: content.encode("utf-8", "replace") for name, content in texts.items()}
    files |= {f"figures/{each.name}.{kind}": getattr(each, kind) for each in drawn for kind in ("png", "pdf")}
    with ExitStack() as drafts:
        drafts.enter_context(atomic(stamp)).write_text("\n".join([digest([text, recipe]), *files]), "utf-8")
        for name, content in files.items():
            drafts.enter_context(atomic(out / name)).write_bytes(content)
    for name in {f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")} & set(earlier) - files.keys():
        (out / name).unlink(missing_ok=True)


def _page(result: Mapping[str, Any], sheets: dict[str, tables.Sheet], drawn: list[Any], recipe: str) -> str:
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": tables.text, "base64": lambda data: base64.b64encode(data).decode()}
    config = result["runs"][0]["config"] if result["runs"] else {}
    title = Path(config["source"]).name if config.get("source") else "generated scenes"
    context = {
        "title": title,
        "config": config,
        "sheets": sheets,
        "pictures": drawn,
        "recipe": recipe,
        "versions": versions(),
    }
    return environment.get_template("report.html").render(failures=result["failures"], **context)
