"""Calls plugins: times each call, checks its answer, and names the culprit if it fails."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from lbt_harness.contracts import Array, Detections, Frame, Table, Tracks
from lbt_harness.errors import HarnessError, PluginError, describe
from lbt_harness.pipeline.checks import Breach
from lbt_harness.setup.choice import Choice
from lbt_harness.support.clock import Stopwatch

T = TypeVar("T")
Rows = TypeVar("Rows", Tracks, Table)


class Caller:
    def __init__(self, sequence: str) -> None:
        self.sequence = sequence
        self.stopwatch = Stopwatch()
        self.dropped: Counter[str] = Counter()

    def __call__(
        self, who: Choice, stage: str, check: Callable[[Any], T], method: Callable[..., Any], *arguments: Any
    ) -> T:
        """The answer of `method(*arguments)`, as `check` returns it. The time is charged to `stage`."""
        # The built-in plugins leave their arguments alone. Any other may change its own copies, and nothing else.
        given = arguments if who.entry.is_built_in else [_copy(each) for each in arguments]
        self.stopwatch.lap("harness")
        try:
            answer = method(*given)
            self.stopwatch.lap(stage)
            return check(answer)
        except HarnessError:
            raise
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, Breach) else describe(error)
            raise PluginError(f"{who}, {self.sequence}, {_where(arguments[-1])}: {cause}") from error

    def with_area(self, tracks: Rows) -> Rows:
        has_area = self.count_without_area(tracks)
        return tracks if has_area is None else tracks[has_area]

    def count_without_area(self, rows: Detections | Tracks | Table) -> Array | None:
        """Count the boxes that have no area as dropped. If there are any, returns the mask of the others."""
        has_extent = rows.boxes[:, 2:] > rows.boxes[:, :2]
        if has_extent.all():
            return None
        has_area = has_extent[:, 0] & has_extent[:, 1]
        self.dropped[type(rows).__name__.lower()] += int((~has_area).sum())
        return has_area


def _where(last_argument: object) -> str:
    """A plugin's last argument is its frame or its frames, except in the offline step."""
    frame = last_argument[0] if isinstance(last_argument, list) else last_argument
    return f"frame {frame.index + 1}" if isinstance(frame, Frame) else "after the last frame"


def _copy(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_copy(each) for each in argument]
    if isinstance(argument, Frame):  # Its cues are shared, since plugins supply them that way.
        image = None if argument.image is None else argument.image.copy()
        return Frame(argument.index, argument.time, image, argument.cues)
    return argument.copy()
