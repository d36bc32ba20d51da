"""Where a camera is: its number or its URL. A URL may hold a password, so only `Address.url` has it whole."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from lbt_harness.errors import UsageError

CAMERA = "camera"
"""Stands for the data set in the record of a camera's run."""
SCHEMES = ("rtsp", "rtsps", "http", "https")
HIDDEN = "***"
_URL = re.compile(r"([a-z][a-z0-9+]+)://?(.*)", re.IGNORECASE | re.DOTALL)
"""`pathlib` makes one slash of the two."""


@dataclass(frozen=True)
class Address:
    name: str
    """For the sequence and its files."""
    shown: str
    """For messages and records."""
    number: int | None = None
    url: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.shown

    @classmethod
    def of(cls, source: object) -> Self | None:
        """None for a path. Digits are a path if one of that name exists."""
        if isinstance(source, int):
            return cls._of_number(source)
        text = str(source)
        if device := re.fullmatch(r"/dev/video([0-9]+)", text):
            return cls._of_number(int(device[1]))
        if re.fullmatch(r"[0-9]{1,4}", text) and not Path(text).exists():
            return cls._of_number(int(text))
        url = _URL.fullmatch(text.strip())
        if url and ("://" in text or url[1].lower() in SCHEMES):
            return cls._of_url(f"{url[1].lower()}://{url[2]}")
        return None

    @classmethod
    def _of_number(cls, number: int) -> Self:
        if number < 0:
            raise UsageError(f"cameras count from 0, so there is no camera {number}")
        return cls(f"camera-{number}", f"camera {number}", number=number)

    @classmethod
    def _of_url(cls, url: str) -> Self:
        shown = without_secrets(url)
        if url.partition(":")[0] not in SCHEMES:
            raise UsageError(f"{shown} cannot be read; a URL begins with one of {', '.join(SCHEMES)}")
        host = _host(url)
        if not host or re.search(r"[\x00-\x1f]", url):
            raise UsageError(f"{shown} is no valid URL; in a password, write / as %2F, ? as %3F and # as %23")
        return cls(host if host in shown else CAMERA, shown, url=url)


def without_secrets(text: str) -> str:
    """From the first URL in `text` on, without its user and password, its query, and any values in its path."""
    url = _URL.search(text)
    if not url:
        return text
    start = f"{text[: url.start()]}{url[1]}://"
    user, _, place = url[2].rpartition("@")
    if re.search(r"[/?#]", user):  # The @ may end a password that is not escaped, or stand inside one in the query.
        return start + HIDDEN
    if user:
        start += f"{HIDDEN}@"
    return start + re.sub(r"([?#=;&]).*", rf"\1{HIDDEN}", place, flags=re.DOTALL)


def _host(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018  It raises unless the port is a number.
    except ValueError:
        return None
    return parts.hostname
