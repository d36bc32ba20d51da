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
_MISTYPED_SECRET = re.compile(r"(?<=:)\S.*(?=@)|(?<=\?)\w+=.*", re.DOTALL)
"""The password or the query of a URL whose scheme is missing or mangled."""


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
            raise UsageError(
                f"{shown} is no valid URL; put it in quotes, write / ? # in a password as %2F %3F %23, "
                "and write an @ after the host as %40"
            )
        return cls(host if host in shown else CAMERA, shown, url=url)


def without_secrets(text: str) -> str:
    """From the first URL in `text` on, without its user and password, its query, and any values in its path."""
    url = _URL.search(text)
    if not url:
        return _MISTYPED_SECRET.sub(HIDDEN, text)
    start = f"{text[: url.start()]}{url[1]}://"
    user, _, place = url[2].rpartition("@")
    if re.search(r"[/?#]", user):  # The @ may end a password that is not escaped, or stand inside one in the query.
        return start + HIDDEN
    if user:
        start += f"{HIDDEN}@"
    secret_start = re.search(r"[?#=;&]", place)
    if not user and not _host(f"http://{place}"):  # A shell has cut the URL short, and the port is the password.
        secret_start = re.search(r"[?#=;&:]", place)
    if secret_start:
        return start + place[: secret_start.end()] + HIDDEN
    return start + place


def is_url(text: str) -> bool:
    return text.strip().lower().startswith(tuple(f"{scheme}:/" for scheme in SCHEMES))


def _host(url: str) -> str | None:
    """None unless it is certain. A wrong guess would send a part of the password to another machine."""
    login, _, place = url.partition("://")[2].rpartition("@")
    if re.search(r"[/?#]", login):
        return None
    try:
        parts = urlsplit(f"//{place}")
        parts.port  # noqa: B018  It raises unless the port is a number.
    except ValueError:
        return None
    return parts.hostname
