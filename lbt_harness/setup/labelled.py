"""A source with the labels that `--ground-truth` names."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from lbt_harness.contracts import Array, Sequence, Table, Truth
from lbt_harness.errors import InputError, first_few
from lbt_harness.formats.box_files import FORMATS


def with_labels(sequences: list[Sequence], labels: list[Sequence], path: Path) -> list[Sequence]:
    """Each of `sequences` with those of the `labels` in `path` that have its name. One and one need no names."""
    if len(sequences) == len(labels) == 1:
        return [Labelled(sequences[0], labels[0])]
    by_name = {Path(each.name).stem: each for each in labels}  # A task in CVAT is often named after a video's file.
    by_name |= {each.name: each for each in labels}
    for sequence in sequences:
        if sequence.name not in by_name:
            raise InputError(
                f"{path} has labels for {first_few(each.name for each in labels)}, and none for {sequence.name}; "
                "choose sequences with --sequence, or name them alike"
            )
    return [Labelled(sequence, by_name[sequence.name]) for sequence in sequences]


class Labelled(Sequence):
    """The frames and detections of the source, with the ground truth and the scoring rules of `labels`.

    A source that is a bare file of detections has no frames of its own, so it takes those of the labels.
    """

    def __init__(self, source: Sequence, labels: Sequence) -> None:
        self.labels = labels
        has_frames = source.has_images or source.length_source is not None
        if has_frames:
            labels.footage = source
        else:
            source.footage = labels
        self.source = source.for_labels(labels)
        self.frames = self.source if has_frames else labels
        self.name = labels.name if not has_frames and labels.length_source else source.name
        self.video = self.frames.video
        self.split = labels.split
        self.detector = self.source.detector or labels.detector

    @cached_property
    def length(self) -> int:  # type: ignore[override]
        if self.length_source:
            return self.frames.length
        return max(self.source.length, self.labels.length)

    @cached_property
    def length_source(self) -> str | None:  # type: ignore[override]
        if self.frames.length_source or not self.frames.has_images:
            return self.frames.length_source
        return "its images"

    @cached_property
    def start(self) -> int:  # type: ignore[override]
        return self.frames.start

    @cached_property
    def fps(self) -> float | None:  # type: ignore[override]
        return self.frames.fps or self.labels.fps

    @cached_property
    def size(self) -> tuple[int, int] | None:  # type: ignore[override]
        return self.frames.size or self.labels.size

    @cached_property
    def has_images(self) -> bool:  # type: ignore[override]
        return self.frames.has_images

    @cached_property
    def class_names(self) -> Mapping[int, str]:  # type: ignore[override]
        return self.labels.class_names

    def times(self) -> Array | None:
        return self.frames.times()

    def images(self, indices: Array) -> Iterator[Array]:
        return self.frames.images(indices)

    def image_path(self, index: int) -> Path | None:
        return self.frames.image_path(index)

    def image_name(self, index: int) -> str | None:
        return self.frames.image_name(index)

    def truth(self) -> Truth:
        truth = self.labels.truth()
        if truth is None:
            raise InputError(f"--ground-truth names no labels for {self.name}; {FORMATS}")
        self._require_within(truth.table, "labels")
        return truth

    def detections(self, name: str | None = None) -> Table:
        holder = self.labels if self.labels.detector and not self.source.detector else self.source
        table = holder.detections(name)
        self._require_within(table, "detections")
        return table

    def results_file(self, path: Path) -> Path | None:
        return self.labels.results_file(path)

    def results(self, file: Path, first_frame: int | None = None) -> Table | None:
        return self.labels.results(file, first_frame)

    def detections_in(self, file: Path, first_frame: int | None = None) -> Table | None:
        return self.labels.detections_in(file, first_frame)

    def files(self) -> list[Path]:
        return [*self.source.files(), *self.labels.files()]

    def _require_within(self, table: Table, what: str) -> None:
        if self.length_source and len(table) and table.frames[-1] >= self.length:
            raise InputError(
                f"{self.name}: the {what} run to frame {table.frames[-1] + 1}, but the sequence has {self.length} by "
                f"{self.length_source}; are they of the same footage?"
            )
