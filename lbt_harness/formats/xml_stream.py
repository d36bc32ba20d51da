"""The base of the XML readers."""

import math
import re
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from lbt_harness.errors import InputError

XML_BYTES = 200_000_000
_DECLARATION = re.compile(r"^(\s*)<\?xml.*?\?>")
"""It is dropped, since the encoding that it states no longer holds once the text is decoded."""

Attributes = dict[str, str]


class XmlStream:
    """Reads a stream, so that memory follows the boxes. Entities, which could expand without bound, are refused."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.open_tags: list[str] = []
        """From the root to the present element, in lower case."""
        self._text: list[str] = []
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text.append
        self._parser.EntityDeclHandler = self._refuse_entity

    def start(self, tag: str, parent: str | None, attributes: Attributes) -> None:
        """An element begins."""

    def end(self, tag: str, text: str) -> None:
        """An element ends. It is still the last of `open_tags`."""

    def parse(self, text: str) -> None:
        try:
            self._parser.Parse(_DECLARATION.sub(r"\1", text), True)
        except expat.ExpatError as error:
            raise InputError(f"{self.path}, line {error.lineno}: {expat.ErrorString(error.code)}") from error

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    def word(self, attributes: Attributes, key: str) -> str:
        """An attribute whose name has any letter case. It is empty if it is absent."""
        if key in attributes:
            return attributes[key]
        return next((value for name, value in attributes.items() if name.lower() == key), "")

    def number(self, attributes: Attributes, key: str) -> float:
        text = self.word(attributes, key)
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            self.fail(f"<{self.open_tags[-1]}> needs a number as '{key}', and has {text[:40]!r}")
        return value

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, line {self.line}: {cause}")

    def _start(self, tag: str, attributes: Attributes) -> None:
        parent = self.open_tags[-1] if self.open_tags else None
        self.open_tags.append(tag.lower())
        self._text.clear()
        self.start(self.open_tags[-1], parent, attributes)

    def _end(self, tag: str) -> None:
        self.end(self.open_tags[-1], "".join(self._text).strip())
        self._text.clear()
        self.open_tags.pop()

    def _refuse_entity(self, *declaration: object) -> None:
        self.fail("XML entities are not allowed")
