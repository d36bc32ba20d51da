"""The kinds of plugin."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from lbt_harness.contracts.arrays import Array, Detections, Frame, Localizations, Table, Tracks
from lbt_harness.contracts.context import Context
from lbt_harness.contracts.observation import FRAME_CUES, Association, Observation
from lbt_harness.contracts.options import Options
from lbt_harness.contracts.sequence import Sequence

CONTRACT = 1
"""The version of these contracts. It rises only when a plugin written for the last one would break."""


@dataclass(frozen=True)
class Capabilities:
    """What a plugin takes and gives, by name: `images`, or a cue."""

    needs: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    supplies: frozenset[str] = frozenset()

    @classmethod
    def of(cls, plugin: "Plugin", options: object, sequence: Sequence | None) -> "Capabilities":
        """Of a plugin that has been built, which may have set any of the three on itself."""
        kind = type(plugin)
        own = {name: getattr(plugin, name) for name in ("needs", "uses", "supplies")}
        changed = {name: frozenset(value) for name, value in own.items() if value is not getattr(kind, name)}
        return replace(kind.capabilities(options, sequence), **changed)

    @property
    def needs_images(self) -> bool:
        return "images" in self.needs

    @property
    def wanted(self) -> frozenset[str]:
        """The cues that it can make use of."""
        return (self.needs | self.uses) - {"images"}


class Plugin:
    """Made anew for each sequence. The docstring's first line is its summary in `lbt-harness plugins`."""

    contract: ClassVar[int] = CONTRACT
    Options: ClassVar[type[Any]] = Options
    needs: frozenset[str] = frozenset()
    """`images`, and for a tracker the cues that it cannot work without."""
    uses: frozenset[str] = frozenset()
    """Cues that help a tracker, and are passed on if the user chose a plugin that supplies them."""
    supplies: frozenset[str] = frozenset()
    """The cues that it adds to an observation."""
    fitted_on: ClassVar[tuple[str, ...]] = ()
    """The sequences that its defaults were fitted on, as names or globs. A study of any of them says so."""

    def __init__(self, options: Any, context: Context) -> None:
        self.options = options
        self.context = context

    @classmethod
    def variant(cls, options: Any) -> type | str | None:
        """Another class to run under this name with these options, or `module:Class`. It takes the same options."""
        return None

    @classmethod
    def capabilities(cls, options: Any, sequence: Sequence | None) -> Capabilities:
        """Asked before the plugin is built. Override it if the answer depends on the options or on the data."""
        declared = (cls.needs, cls.uses, cls.supplies)  # One that is a property is known only once it is built.
        return Capabilities(*(frozenset(names if isinstance(names, Collection) else ()) for names in declared))

    @classmethod
    def inputs(cls, options: Any) -> list[Path]:
        """Files and folders whose change makes stored answers stale. By default, those that the options name."""
        paths = []
        for _, value in options:
            values = value if isinstance(value, list | tuple) else [value]
            paths += [each for each in values if isinstance(each, Path)]
        return paths

    @classmethod
    def lesson(cls, options: Any, context: Context, from_scratch: bool) -> Any:
        """A `lbt_harness.kit.lesson.Lesson`, if `lbt-harness train` can train this plugin."""
        return None


class Perceiver(Plugin):
    """A plugin that contributes to observations, which can be cached."""

    stateful: bool = False
    """True if its answer depends on more than the frame's pixels, such as earlier frames. It is never cached."""
    fingerprint: str | None = None
    """Identifies its weights. With one, its answers are cached between runs; without, only within a study."""
    replayed: bool = False
    """True if it reads its answers and does not compute them, so that its speed says nothing."""

    @classmethod
    def cached_as(cls, options: Any) -> Any:
        """Options that give the same observations. Runs for which these are equal share their cached answers."""
        return options


class Detector(Perceiver):
    """Finds objects. It gives `detect` or, if it has cues of the frame as a whole, `observe_frames`."""

    batch: int = 1
    """How many frames it likes to be given at once."""
    stored_boxes: Table | None = None
    """All the detections that it read for the sequence. They are checked against the ground truth before scoring."""
    looks_ahead: bool = False
    """True if its scores depend on later frames. Every result says so."""
    class_names: Mapping[int, str] = {}

    def detect(self, frames: list[Frame]) -> list[Detections]:
        raise NotImplementedError

    def observe_frames(self, frames: list[Frame]) -> list[Observation]:
        found = self.detect(frames)
        if not isinstance(found, list) or len(found) != len(frames):
            raise TypeError("detect must return a list with one Detections for each frame")
        return [Observation.of(frame, detections) for frame, detections in zip(frames, found, strict=True)]


class Embedder(Perceiver):
    """Adds cues to a frame's detections: embeddings, or any other."""

    supplies: frozenset[str] = frozenset({"embedding"})
    compares_boxes: bool = False
    """True if a box's cue depends on the frame's other boxes. It is then not shown those that `--threshold` drops."""

    def embed(self, detections: Detections, frame: Frame) -> Mapping[str, Array]:
        """Each supplied cue by name. Called on every detected frame, in order."""
        raise NotImplementedError

    def refine_observation(self, observation: Observation, frame: Frame) -> Observation:
        """The observation with the cues of `embed`. Override this to change any other part of it."""
        for name, cue in self.embed(observation.detections.copy(), frame).items():
            if name in FRAME_CUES:
                observation.cues[name] = cue
            else:
                observation.detections.cues[name] = cue
        return observation


class Localizer(Plugin):
    skips_frames: bool = False
    """True if it needs no frame but the anchor's and the one at hand. It is then asked only where motion is unsure."""
    is_blind: bool = False
    """True for the control, which looks for nothing. An offline run with it is linear interpolation."""

    def anchor(self, tracks: Tracks, frame: Frame) -> None:
        """Called on each detected frame with all that will be followed from it.

        Note the look of the rows whose origin is `DETECTED`, keep what is known of the other rows, and forget the rest.
        """

    def localize(self, priors: Tracks, frame: Frame) -> Localizations:
        """Find each object near its predicted box."""
        raise NotImplementedError


class Tracker(Plugin):
    """The smallest tracker has `update` alone. Between detections it is given localizations as detections."""

    metric: Literal["iou", "distance"] = "iou"
    detector: str | None = None
    """The detector to use when the user names none, before the sequence's own."""
    embedder: str | None = None
    """The embedder to add whenever images are decoded for another plugin, unless its cues have another source."""
    offline: bool = False
    """True if `finish` looks at later frames. Every result says so."""
    reports_online: bool = True
    """False if `update` only gathers detections for `finish`. LBT's `offline` and `delay` are then refused."""
    one_class_a_track: bool = False
    """True to give each whole track the class that it was last reported with. A result that this changes says so."""
    stored_boxes: Table | None = None
    """All the results that it read for the sequence. They are checked against the ground truth before scoring."""

    def update(self, detections: Detections, frame: Frame) -> Tracks:
        """Take one frame's detections, which may be none, and report the objects in it."""
        raise NotImplementedError

    def last_association(self, detections: Detections) -> Association | None:
        """Which of the `detections` each track took in the last `update`. LBT asks this.

        For a tracker that cannot say, the harness matches its boxes with the detections by IoU.
        """
        return None

    def finish(self, results: Table, frames: Array) -> Table:
        """The offline step, run once if `offline` is set, on all that was reported and the indices of all frames."""
        return results


class FollowingTracker(Tracker):
    """A tracker that tells a skipped frame from a miss."""

    def sighted(self) -> Tracks:
        """The tracks that took a detection in the last `update`, tentative ones too, with that detection's box.

        It is asked only of a tracker that gives no `last_association`.
        """
        raise NotImplementedError

    def follow(self, followed: Tracks, frame: Frame) -> Tracks:
        """Pass a frame without detections, and return the rows of `followed` that are to be reported.

        `LOCALIZED` rows are measurements by id, and `COASTED` rows are not. Nothing counts as a miss, and tentative
        tracks mature as if they had been detected. Ids that the tracker has retired may be among the rows.
        """
        raise NotImplementedError

    def expect(self, expected: Localizations, frame: Frame) -> None:
        """Called before the `update` that ends a gap, with where the followed objects should be in its frame.

        It is a second hypothesis for that match, for a tracker that keeps its own filters to the detections.
        """


class JointTracker(Tracker, Perceiver):
    """A tracker with its own network. The harness calls `observe` on detected frames alone, and then `update`."""

    needs = frozenset({"images"})
    """Its images are those of the detected frames. In between, `frame.image` may be None."""
    stateful = True
    class_names: Mapping[int, str] = {}

    def observe(self, frame: Frame, given: Detections | None) -> Observation:
        """Run the network. `given` are the boxes of a detector that the user named, to be used in place of its own."""
        raise NotImplementedError


class Dataset(Plugin):
    def recognises(self, source: Path) -> bool:
        """Whether `source` looks like this kind of data set. It must be quick."""
        return False

    def sequences(self, source: Path | None) -> list[Sequence]:
        raise NotImplementedError
