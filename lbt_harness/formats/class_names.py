"""Class names: a list of them in `labels.txt`, or one in each row of a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Table
from lbt_harness.formats.delimited import NUMERAL, SPREADSHEET_ERROR, fail

_NO_NAME = {"", "na", "n/a", "none", "null"}
_NUMBER = re.compile(r"(\d{1,15})([.,]0*)?", re.ASCII)
_NOT_UNICODE = "the text is not UTF-8 or UTF-16; save the file as UTF-8"


def listed_classes(text: str, path: Path, first_class: int = 1) -> dict[int, str]:
    """From the text of `labels.txt`, which has one name a line."""
    lines = [line.strip() for line in text.rstrip().splitlines()]
    leading_blanks = next((place for place, line in enumerate(lines) if line), 0)
    names: dict[int, str] = {}
    first_lines: dict[str, int] = {}
    for line, name in enumerate(lines, 1):
        if "\N{REPLACEMENT CHARACTER}" in name:
            fail(path, line, _NOT_UNICODE)
        if not name:
            continue
        first = first_lines.setdefault(name.casefold(), line)
        if first != line:
            fail(path, line, f"'{name}' is on line {first} too; give each class its own name")
        place = line - 1 - leading_blanks
        names[first_class + place] = name
    return names


def is_name(word: str) -> bool:
    """Whether it is neither a number nor a mark for a missing value."""
    return word.lower() not in _NO_NAME and not NUMERAL.fullmatch(word)


def require_names(words: Sequence[str], path: Path, lines: Array) -> None:
    """Stop at text that was damaged, which would pass for a class of its own."""
    for word in dict.fromkeys(words):
        if "\N{REPLACEMENT CHARACTER}" in word:
            fail(path, lines[words.index(word)], _NOT_UNICODE)
        if SPREADSHEET_ERROR.match(word):
            fail(path, lines[words.index(word)], f"{word[:40]!r} is a spreadsheet's error, and no class")


def numbered_classes(words: Sequence[str], given: Array | None = None) -> tuple[Array, dict[int, str]]:
    """The class number of each row, and the names by number. Letter case makes no difference.

    The rows keep the numbers that are `given`, if those go one to one with the names. Otherwise a word that is a number
    is that number, and the names take the next ones in alphabetical order.
    """
    distinct = list(dict.fromkeys(words))
    keys = {word: _clean(word).casefold() for word in distinct if is_name(word)}
    spellings = {key: _clean(word) for word, key in reversed(keys.items())}
    if given is not None:
        pairs = set(zip(given.tolist(), words, strict=True))
        named = {(number, keys[word]) for number, word in pairs if word in keys}
        names = {number: spellings[key] for number, key in sorted(named)}
        if len(named) == len(names) == len(spellings) and NO_CLASS not in names:
            return given, names

    numbers = {word: int(found[1]) for word in distinct if (found := _NUMBER.fullmatch(word))}
    first_free = max(numbers.values(), default=0) + 1
    by_name = {key: number for number, key in enumerate(sorted(spellings), first_free)}
    numbers |= {word: by_name[key] for word, key in keys.items()}
    classes = np.array([numbers.get(word, NO_CLASS) for word in words], np.int64)
    return classes, {number: spellings[key] for key, number in by_name.items()}


def _clean(name: str) -> str:
    return normalize("NFKC", name).strip("\0")


def renumbered(table: Table, names: Mapping[int, str]) -> Table:
    """`table` with the numbers that `names` have for its named classes. Its other names get numbers of their own."""
    numbers = {name.casefold(): number for number, name in names.items()}
    first_free = max(max(names, default=0), int(table.classes.max(initial=0))) + 1
    classes = table.classes.copy()
    class_names = {}
    for place, (old, name) in enumerate(table.class_names.items()):
        new = numbers.get(name.casefold(), first_free + place)
        classes[table.classes == old] = new
        class_names[new] = name
    return replace(table, classes=classes, class_names=class_names)
