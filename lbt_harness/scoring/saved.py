"""What `score` learns from the `run.json` beside a run's tracks: its sequences, its frames and its classes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from lbt_harness.contracts import Array, Sequence
from lbt_harness.errors import UsageError
from lbt_harness.files import file_name
from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.setup.options import Spec
from lbt_harness.setup.sampling import Sample, Sampling
from lbt_harness.setup.settings import Scoring, Settings
from lbt_harness.storage.records.run import Request
from lbt_harness.storage.records.sequence import SequenceRecord
from lbt_harness.storage.results import read_run
from lbt_harness.storage.run_folder import TIDY_TRACKS


@dataclass(frozen=True)
class SavedRun:
    settings: Settings
    sequences: dict[str, SequenceRecord]
    request: Request | None = None
    """With the source and its reader."""
    is_named_whole: bool = True
    """False if the user named the file of one sequence."""

    @classmethod
    def beside(cls, results: Path) -> Self | None:
        """The run that `results` is: its folder, its `tracks.csv`, the `data` in it, or a file in that."""
        file = cls.file_beside(results)
        if file is None:
            return None
        run = read_run(file)
        is_named_whole = results.is_dir() or results.name == TIDY_TRACKS
        return cls(run.request.settings, run.config.sequences, run.request, is_named_whole)

    @staticmethod
    def file_beside(results: Path) -> Path | None:
        """The `run.json` of that run."""
        folder = results.absolute().parent if results.is_file() else results.absolute()
        if folder.name == "data" and not (folder / "run.json").is_file():
            folder = folder.parent
        elif (results.is_file() and results.name != TIDY_TRACKS) or not (folder / "data").is_dir():
            return None
        if not (folder / "run.json").is_file():
            return None
        return folder / "run.json"

    @property
    def reader(self) -> Spec | None:
        """The data set plugin that it ran with, and its options."""
        if self.request is None or self.request.is_of_a_camera:
            return None
        return {"name": self.request.dataset.name, **self.request.dataset.options}

    def as_opened(self, source: Path, dataset: Spec | None) -> tuple[Path, Path | None, Spec | None]:
        """The source, the labels and the reader. They are the run's, if `source` is its source or its labels."""
        labels = self.settings.ground_truth
        if labels is None or self.request is None or self.request.source is None:
            return source, None, dataset
        own_source = Path(self.request.source)
        if source.resolve() not in (own_source, labels):
            return source, None, dataset
        if not own_source.exists():
            return labels, None, dataset
        return own_source, labels, dataset or self.reader

    def completed(self, options: ScoreOptions) -> ScoreOptions:
        """With what the run was told about scoring, unless `options` says otherwise."""
        return _completed(options, Scoring.model_fields, self.settings)

    def sequence(self, file: Path, name: str) -> "SavedSequence | None":
        """The sequence whose tracks are in `file`. Of those in `tracks.csv`, it is the one called `name`."""
        if file.name == TIDY_TRACKS and name in self.sequences:
            return SavedSequence(self.settings, self.sequences[name])
        records = {file_name(name): record for name, record in self.sequences.items()}
        if file.stem not in records:
            return None
        return SavedSequence(self.settings, records[file.stem])


@dataclass(frozen=True)
class SavedSequence:
    settings: Settings
    record: SequenceRecord

    def sample(self, sequence: Sequence, options: ScoreOptions) -> Sample:
        """The frames that were tracked, or those of them that `options` choose."""
        kept = self.record.sample
        if not sequence.length_source:
            sequence.length = max(sequence.length, self.record.length)
        tracked = self._tracked_indices(sequence)
        if kept.fps and not sequence.fps and not options.source_fps:
            options = options.model_copy(update={"source_fps": kept.fps * kept.stride})
        asked = options.sample(sequence)
        if options.fps or options.stride:
            asked = self._at_another_rate(sequence, options, tracked)
        else:
            asked = replace(asked, stride=kept.stride, fps=kept.fps)
        is_tracked = np.isin(asked.indices, tracked)
        if not is_tracked.any():
            raise UsageError(f"{sequence.name}: the run tracked none of the frames that are to be scored")
        return replace(asked, indices=asked.indices[is_tracked], times=asked.times[is_tracked])

    def notes(self) -> list[str]:
        notes = []
        if not self._is_whole:
            notes.append("only the frames that the run tracked are scored")
        if self.settings.lbt.offline:
            notes.append("offline LBT looked at later frames")
        if self.settings.lbt.delay:
            notes.append(f"each detection arrived {self.settings.lbt.delay} frames late")
        return notes

    def is_of(self, sequence: Sequence, options: ScoreOptions) -> bool:
        """Whether its frames are those of `sequence`. They are not if the run was made on a cut copy."""
        has_other_length = bool(sequence.length_source) and sequence.length != self.record.length
        return options.first_frame is None and not (has_other_length and self._is_whole)

    def class_map(self, options: ScoreOptions) -> dict[str, str] | None:
        """Where the map is the run's own, its targets are numbers of the source that was tracked."""
        if not options.class_map or options.class_map != self.settings.class_map:
            return options.class_map
        names = {str(number): name.lower() for number, name in self.record.source_class_names.items()}
        return {given: names.get(target, target) for given, target in options.class_map.items()}

    def class_names(self, sequence: Sequence, class_map: dict[str, str] | None) -> dict[int, str]:
        """The detector's or, for stored detections, those of the source that was tracked."""
        if self.record.class_names or not sequence.class_names:
            return self.record.class_names
        mapped = {*(class_map or {}), *(class_map or {}).values()}
        names = self.record.source_class_names.items()
        return {number: name for number, name in names if mapped.isdisjoint([str(number), name.lower()])}

    @property
    def _is_whole(self) -> bool:
        return self.record.sample.frames == self.record.length

    def _at_another_rate(self, sequence: Sequence, options: ScoreOptions, tracked: Array) -> Sample:
        sample = _completed(options, ("frames", "split", "phase"), self.settings).sample(sequence)
        is_within_run = (sample.indices >= tracked[0]) & (sample.indices <= tracked[-1])
        if not np.isin(sample.indices[is_within_run], tracked).all():
            stride = self.record.sample.stride
            raise UsageError(
                f"{sequence.name}: the run tracked 1 frame in {stride} from frame {tracked[0] + 1} on, "
                "and others are asked for; leave out --fps and --stride to score the run's own frames"
            )
        return sample

    def _tracked_indices(self, sequence: Sequence) -> Array:
        kept = self.record.sample
        if kept.kept_frames is not None:
            return np.array(kept.kept_frames) - 1
        if kept.first_frame is not None:
            return kept.first_frame - 1 + kept.stride * np.arange(kept.frames)
        # Runs of the first release state their options alone.
        settings = self.settings
        by_timestamps = settings.fps and not settings.source_fps and sequence.times() is not None
        if by_timestamps:
            sampling = Sampling(frames=settings.frames, phase=settings.phase, fps=settings.fps)
        else:
            sampling = Sampling(frames=settings.frames, phase=settings.phase, stride=kept.stride)
        return sampling.sample(sequence).indices


def _completed(options: ScoreOptions, names: Iterable[str], settings: Settings) -> ScoreOptions:
    """Each of the named options that the user has not set takes the run's value."""
    unset = [name for name in names if name not in options.model_fields_set]
    return options.model_copy(update={name: getattr(settings, name) for name in unset})
