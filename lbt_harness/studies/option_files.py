"""The TOML files that hold the options of `study` and `tune`."""

import re
import tomllib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

import tomli_w

from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats.text import read_text
from lbt_harness.setup.validation import listed

Values = dict[str, object]
"""Options by their names."""

LARGEST_FILE = 1_000_000
RATES = ("fps", "stride")


def source_and_file(
    source: str | PathLike[str] | None, file: str | PathLike[str] | None
) -> tuple[Path | None, Path | None]:
    """The file may be given in the place of the source."""
    if file is None and source and str(source).lower().endswith(".toml"):
        return None, Path(source)
    return Path(source) if source else None, Path(file) if file else None


def read_options(path: Path, check: Callable[[Values], object]) -> Values:
    """`check` is given each option by itself, so that a `UsageError` gets its line. Paths count from the folder."""
    text = read_text(path, LARGEST_FILE).replace("\r\n", "\n").replace("\r", "\n")
    try:
        values = by_option_names(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        hint = "; write a Windows path in 'single quotes'" if "\\" in text else ""
        raise InputError(f"{path}: {error}{hint}") from error
    for key, value in values.items():
        try:
            check({key: value})
        except UsageError as error:
            raise InputError(f"{path}, line {_line_of(key, text)}: {error}") from None

    values["plugin"] = [path.parent / str(file) for file in listed(values.get("plugin"))]
    return with_data_in(path.parent, values)


def by_option_names(table: Mapping[str, object]) -> Values:
    """Keys may be written as flags are, with hyphens."""
    return {str(key).lower().replace("-", "_"): value for key, value in table.items()}


def with_data_in(folder: Path, values: Values) -> Values:
    paths = values.keys() & {"source", "ground_truth", "checkpoints"}
    return values | {key: folder / str(values[key]) for key in paths}


def overridden(values: Values, others: Values) -> Values:
    """Either of `fps` and `stride` replaces both."""
    if any(key in others for key in RATES):
        values = {key: value for key, value in values.items() if key not in RATES}
    return values | others


def _line_of(key: str, text: str) -> int:
    """Where `key` is set, or opens a table."""
    either_spelling = re.escape(key).replace("_", "[-_]")
    found = re.search(rf"^[ \t\[]*{either_spelling}\b", text, re.IGNORECASE | re.MULTILINE)
    if not found:
        return 1
    return text.count("\n", 0, found.start()) + 1


def to_toml(values: Mapping[str, object]) -> str:
    return tomli_w.dumps({key: _for_toml(value) for key, value in values.items()})


def _for_toml(value: object) -> object:
    """Paths and nulls become text, and a plugin without options becomes its name."""
    if value is None:
        return ""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, list | tuple):
        return [_for_toml(each) for each in value]
    if isinstance(value, dict):
        if list(value) == ["name"]:
            return value["name"]
        return {key: _for_toml(each) for key, each in value.items()}
    return value
