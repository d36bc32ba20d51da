"""One sequence of a data set."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lbt_harness.contracts.arrays import Array, Table
from lbt_harness.contracts.truth import Truth
from lbt_harness.errors import InputError


class Sequence:
    """Subclass this, set `name` and `length`, and override what the source can offer. Creating one must be cheap."""

    name: str
    length: int
    start: int = 0
    """The index of the first frame that exists. It is above 0 for numbered images that begin at 6, say."""
    video: str | None = None
    """The footage, where several sequences are copies of it with other detections: MOT17-02 for MOT17-02-DPM."""
    split: str | None = None
    """`train-half` or `val-half`, if its labels are known to be for that half alone. It cannot be split again."""
    length_source: str | None = None
    """What states the length, for messages. None if it is only inferred from the labels, so results may run past it."""
    fps: float | None = None
    size: tuple[int, int] | None = None
    """Width and height of the images, where known."""
    has_images: bool = False
    class_names: Mapping[int, str] = {}
    """The classes that are scored, by id. A detector reports these ids for these names.

    Under a protocol by class it may name others too, whose results are then passed over.
    """
    detector: str | None = None
    """The detector to use when the user names none, such as `public` where detections are stored."""
    siblings: tuple["Sequence", ...] = ()
    """All the sequences of its source, chosen or not, itself among them. The harness sets this."""
    chosen: int = 1
    """How many of those were chosen. The harness sets this."""
    footage: "Sequence | None" = None
    """The frames that its boxes belong to, if `--ground-truth` brings the two together. The harness sets this."""

    def half(self, split: str) -> range:
        """The indices of `train-half`, which of N frames is the first N//2+1, or of `val-half`, which is the rest."""
        frames = range(self.start, self.length)
        middle = len(frames) // 2 + 1
        return frames[:middle] if split == "train-half" else frames[middle:]

    def times(self) -> Array | None:
        """Each frame's timestamp in seconds, where frames are not simply 1 / fps apart."""
        return None

    def images(self, indices: Array) -> Iterator[Array]:
        """The BGR images at the rising `indices`, decoded one at a time."""
        raise InputError(f"{self.name} has no images")

    def image_path(self, index: int) -> Path | None:
        """The file that holds one image, where there is one."""
        return None

    def image_name(self, index: int) -> str | None:
        """What files of boxes may call one image: its file's name, without the suffix."""
        path = self.image_path(index)
        return path.stem if path else None

    def truth(self) -> Truth | None:
        """Ground truth, for scoring, training and the `truth` detector alone."""
        return None

    def detections(self, name: str | None = None) -> Table:
        """Stored detections with their scores as stored: the default set, or the one called `name`."""
        raise InputError(f"{self.name} has no stored detections; choose another --detector")

    def results_file(self, path: Path) -> Path | None:
        """The file with its results, if the data set has its own way of keeping them in `path`, a folder or a file.

        With None, they are looked for under the sequence's name.
        """
        return None

    def results(self, file: Path, first_frame: int | None = None) -> Table | None:
        """Results in the data set's own layout, with its class numbers. None if `file` has another layout.

        `first_frame` is the number that they give to the first frame, if the user has stated it.
        """
        return None

    def detections_in(self, file: Path, first_frame: int | None = None) -> Table | None:
        """As `results`, for a file of detections that the user names."""
        return None

    def for_labels(self, labels: "Sequence") -> "Sequence":
        """This sequence as the source for the `labels` that `--ground-truth` names, if it then reads otherwise."""
        return self

    def files(self) -> list[Path]:
        """Every file that the sequence is read from. A study watches them for changes, and no output replaces one."""
        return []
