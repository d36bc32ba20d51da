"""What the live loop asks of a source."""

from typing import Self

from lbt_harness.contracts import Array, Sequence
from lbt_harness.live.feed import Feed
from lbt_harness.setup.sampling import Sample


class LiveSource:
    """Once made, it has a preview. Its frames count from `start` on."""

    sequence: Sequence
    recorded: Sequence | None = None
    """The same, if its labels and stored detections are there for plugins to read."""
    fps: float
    """Of the frames that are kept."""
    frames: int | None = None
    """How many will come, if that is known."""
    preview: Array | None
    """An image like those that will come, if it has images."""

    def __init__(self) -> None:
        self.feed = Feed()

    def start(self, needs_images: bool) -> None:
        raise NotImplementedError

    def sample(self) -> Sample:
        """The frames that it has had so far, answered or dropped."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know of how it went."""
        return []

    def close(self) -> None:
        self.feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
