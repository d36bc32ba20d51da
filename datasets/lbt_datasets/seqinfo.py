"""`seqinfo.ini`, in any letter case, with or without its section line."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import lbt_harness as lbt
from lbt_harness.formats.text import read_text

_LINE = re.compile(r"""["']?(\w+)\s*[=:]\s*["']?(.*?)["']?(\s+[;#].*)?[\s;,]*""")


@dataclass(frozen=True)
class SeqInfo:
    name: str = ""
    image_folder: str = "img1"
    fps: float | None = None
    length: int | None = None
    size: tuple[int, int] | None = None


def read_seqinfo(path: Path | None) -> SeqInfo:
    if path is None:
        return SeqInfo()
    entries: dict[str, tuple[int, str]] = {}
    for line, text in enumerate(map(str.strip, read_text(path, 1_000_000).splitlines()), 1):
        if found := _LINE.fullmatch(text):
            if entries.setdefault(found[1].lower(), (line, found[2]))[1] != found[2]:
                raise lbt.InputError(f"{path}, line {line}: {found[1]} is set twice")
        elif re.match(r"(?i)framerate|seqlength", text):
            raise lbt.InputError(f"{path}, line {line}: expected key=value")

    def number(key: str, whole: bool = True) -> float:
        line, text = entries.get(key.lower(), (0, ""))
        if not text:
            return 0
        try:
            top, _, bottom = text.replace(",", ".").partition("/")
            value = float(top) / float(bottom or 1)
        except (ValueError, ZeroDivisionError):
            value = math.nan
        if not 0 < value < math.inf or (whole and (value % 1 or re.search(r"[.,]\d{3}$", text))):
            raise lbt.InputError(
                f"{path}, line {line}: {key} is {text[:40]!r}, not a positive {'whole ' * whole}number"
            )
        return value

    size = int(number("imWidth")), int(number("imHeight"))
    name, folder = (entries.get(key, (0, ""))[1] for key in ("name", "imdir"))
    return SeqInfo(
        name,
        folder or "img1",
        number("frameRate", False) or None,
        int(number("seqLength")) or None,
        size if all(size) else None,
    )
