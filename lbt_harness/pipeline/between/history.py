"""The short memory of the layer between detections: the present gap, the last one, and frames that wait."""

from dataclasses import dataclass, field

from lbt_harness.contracts import Frame, Tracks


@dataclass(frozen=True)
class Step:
    frame: Frame
    tracks: Tracks


@dataclass(frozen=True)
class Gap:
    """Two detected frames and those between them, with what was reported in each."""

    opening: Step
    between: list[Step]
    closing: Step


@dataclass(frozen=True)
class Waiting:
    """A frame that the tracker has not been shown, since its detection or an earlier frame's has not come yet."""

    frame: Frame
    is_detected: bool


@dataclass
class History:
    keeps_images: bool = False
    """Set this to revisit gaps with a localizer. Otherwise only waiting frames keep theirs."""
    steps: list[Step] = field(default_factory=list)
    """From the last detected frame on."""
    last_gap: Gap | None = None
    waiting: list[Waiting] = field(default_factory=list)

    def add(self, frame: Frame, tracks: Tracks, is_detected: bool) -> None:
        step = Step(Frame(frame.index, frame.time, frame.image if self.keeps_images else None), tracks)
        if not is_detected:
            self.steps.append(step)
            return
        if self.steps:
            self.last_gap = Gap(self.steps[0], self.steps[1:], step)
        self.steps = [step]
