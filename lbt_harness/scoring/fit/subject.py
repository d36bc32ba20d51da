"""What is checked against the ground truth, and what the user can say about it."""

from dataclasses import dataclass, field
from typing import Literal, Self

from lbt_harness.contracts import Array, Table
from lbt_harness.errors import InputError
from lbt_harness.setup.settings import Settings

Setting = Literal["first_frame", "boxes", "scale", "half", "truth_boxes"]

_TRUTH_BOXES = "--dataset motchallenge:truth_boxes={}"
_OPTIONS: dict[str, dict[Setting, str]] = {
    "results": {
        "first_frame": "--first-frame {}",
        "boxes": "--boxes {}",
        "scale": "--scale {}",
        "half": "--split val-half",
        "truth_boxes": _TRUTH_BOXES,
    },
    "detections": {
        "first_frame": "--dataset motchallenge:detection_first_frame={}",
        "boxes": "--dataset motchallenge:detection_boxes={}",
        "scale": "--dataset motchallenge:detection_scale={}",
        "half": "--split val-half --detector public:split=val-half",
        "truth_boxes": _TRUTH_BOXES,
    },
    "stored results": {"half": "--split val-half", "truth_boxes": _TRUTH_BOXES},
    "tracks": {"truth_boxes": _TRUTH_BOXES},
}


@dataclass(frozen=True)
class Subject:
    """The boxes that may not fit: those that came from a file or, if none did, the tracks."""

    kind: Literal["results", "detections", "stored results", "tracks"]
    table: Table
    frames: Array
    """The indices at which its boxes were looked up."""
    believed: frozenset[str] = field(default_factory=frozenset)
    """What the user has stated, of `first_frame`, `boxes`, `scale`, `stride` and `span`. It is not questioned."""
    phase: int = 0
    """How far into the stride `frames` begin."""

    @classmethod
    def detections(cls, table: Table, kept: Array, settings: Settings) -> Self:
        """A run's stored detections, which under LBT are looked up on some of the `kept` frames alone."""
        detected = kept if settings.lbt.d == "auto" else kept[:: settings.lbt.d + 1]
        return cls("detections", table, detected, believed_in_run(settings), settings.phase)

    @property
    def is_from_file(self) -> bool:
        return self.kind != "tracks"

    def option(self, setting: Setting, value: object = "") -> str | None:
        """The option that states `setting` for these boxes, where there is one."""
        if self.table.option and setting in ("first_frame", "boxes", "scale"):
            return f"{self.table.option}{setting}={value}"
        template = _OPTIONS[self.kind].get(setting)
        return template.format(value) if template else None


def believed_in_run(settings: Settings) -> frozenset[str]:
    return frozenset({"span"} if settings.frames else ())


def misfit(sequence: str, cause: str, option: str | None) -> InputError:
    remedy = f"pass {option}" if option else "correct one of them"
    return InputError(f"{sequence}: {cause}; {remedy}, or --as-is to score them as they are")
