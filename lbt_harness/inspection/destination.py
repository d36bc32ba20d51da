"""The page and its `events.csv`, under the rule for `--out`. The page's head says which command wrote the two."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lbt_harness.errors import UsageError
from lbt_harness.files import atomic
from lbt_harness.storage import outputs

EVENTS = "events.csv"
_STAMP = re.compile(rb'<meta name="lbt-harness-inspect" content="(\w+) (\w+)">')
_HEAD_BYTES = 1000


class Destination:
    def __init__(self, page: Path, command: str, overwrite: bool) -> None:
        """`command` is a digest of the runs and the options."""
        self.page = page
        self.events = page.with_name(EVENTS)
        self.command = command
        self.overwrite = overwrite
        self._earlier_events: str | None = None

    def require_own_page(self, inputs: Iterable[Path]) -> None:
        outputs.require_no_inputs([self.page, self.events], inputs)
        if self.overwrite:
            return
        own = []
        if stamp := self._earlier_stamp():
            if stamp[1].decode() != self.command:
                raise outputs.refusal(f"{self.page} holds the page of another command")
            self._earlier_events = stamp[2].decode()
            own.append(self.page.name)
        outputs.require_own(self.page.parent, [self.page.name], own)

    def require_own_events(self, events: bytes) -> None:
        """A file is this command's if it is as the earlier page left it, or just what would be written."""
        if self.overwrite:
            return
        own = []
        if self.events.is_file() and _checksum(self.events.read_bytes()) in (self._earlier_events, _checksum(events)):
            own.append(EVENTS)
        outputs.require_own(self.page.parent, [EVENTS], own)

    def stamp(self, events: bytes) -> str:
        return f"{self.command} {_checksum(events)}"

    def save(self, page: bytes, events: bytes) -> None:
        """Both are drafted before either is replaced."""
        with atomic(self.page) as page_draft:
            page_draft.write_bytes(page)
            with atomic(self.events) as events_draft:
                events_draft.write_bytes(events)

    def _earlier_stamp(self) -> re.Match[bytes] | None:
        if not self.page.is_file():
            return None
        with self.page.open("rb") as file:
            return _STAMP.search(file.read(_HEAD_BYTES))


@contextmanager
def claimed(page: Path, command: str, overwrite: bool) -> Iterator[Destination]:
    """Locks both files. Whose they are is for the `Destination` to check."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out names the page, so it ends in .html, as in {page / 'page.html'}")
    destination = Destination(page, command, overwrite)
    with outputs.claimed_file(page, overwrite=True), outputs.claimed_file(destination.events, overwrite=True):
        yield destination


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
