"""What `tune` is asked, from flags, a TOML file or Python: how to search, and a plan for each source."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lbt_harness.errors import InputError, UsageError, suggest
from lbt_harness.setup.options import Budget, TuneOptions, Tuning, declarations
from lbt_harness.setup.settings import Settings
from lbt_harness.setup.validation import Validated, listed
from lbt_harness.studies.option_files import RATES, Values, by_option_names, overridden, read_options, with_data_in
from lbt_harness.studies.plan import Plan

_FOR_ALL_SOURCES = ("tracker", "threshold", "plugin")
"""With the options of the search. One setting is sought, so no source has its own."""


class SearchOptions(Budget, Tuning, Validated):
    """They are declared in `lbt_harness.setup.options`."""


class _Plan(Plan):
    phase: int = 0
    """The first of the phases."""

    def shared(self) -> dict[str, object]:
        return super().shared() | {"phase": self.phase}


@dataclass(frozen=True)
class TuneRequest:
    options: SearchOptions
    plans: list[Plan]


def tune_request(source: Path | None, file: Path | None, options: Values) -> TuneRequest:
    """`options` override the `file`, and a table of `sources` overrides the top of the file.

    The paths of several sources count from `source` if it is given, and otherwise from the file's folder.
    """
    top = _read(file) if file else {}
    options = dict(options)
    _check(options)
    folder = file.parent if file and "sources" not in options else Path()
    tables = [_source_table(each) for each in listed(options.pop("sources", top.pop("sources", None)))]
    tables = [with_data_in(source or folder, table) for table in tables]
    if not tables:
        tables = [{"source": source} if source else {}]

    search = {key: value for key, value in (top | options).items() if key in declarations(SearchOptions)}
    plans = [_plan(overridden(overridden(top, table), options)) for table in tables]
    return TuneRequest(SearchOptions.parse(search, "tune"), plans)


def _read(file: Path) -> Values:
    values = read_options(file, _check)
    if "source" in values and "sources" in values:
        raise InputError(f"{file} has both source and [[sources]]; give the source a table of its own")
    return values


def _check(options: Values) -> None:
    """Each by itself."""
    known = {*declarations(TuneOptions), "source", "sources"}
    for key, value in options.items():
        if key not in known:
            raise UsageError(f"tune has no option '{key}'; {suggest(key, known)}")
        if key in declarations(SearchOptions):
            SearchOptions.parse({key: value}, "tune")
        elif key != "sources":
            _plan({key: value})


def _source_table(given: object) -> Values:
    if not isinstance(given, Mapping):
        return {"source": given}
    table = by_option_names(given)
    for key in (*_FOR_ALL_SOURCES, *declarations(SearchOptions)):
        if key in table:
            raise UsageError(f"tune: '{key}' holds for all sources; move it out of the source's own table")
    return table


def _plan(values: Values) -> Plan:
    """A study of one run, at each rate and phase."""
    values = {key: value for key, value in values.items() if key not in declarations(SearchOptions)}
    axes = {key: values.pop(key) for key in ("source", "phases", *RATES) if key in values}
    settings = Settings.parse(values, "tune")
    run = {key: getattr(settings, key) for key in values}
    if "lbt" in run:
        run["lbt"] = dict(settings.lbt)
    return _Plan.parse(run | axes | {"control": False}, "tune")
