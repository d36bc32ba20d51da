"""What `export` needs of a saved run or study."""

from dataclasses import dataclass
from pathlib import Path, PurePath

from lbt_harness.contracts import Sequence, Table
from lbt_harness.errors import InputError, UsageError
from lbt_harness.formats import mot
from lbt_harness.formats.boxes import BoxForm
from lbt_harness.formats.folders import results_file
from lbt_harness.scoring.fit.classes import Claims
from lbt_harness.setup.choice import Spec
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.sequence import PluginRecord, SequenceRecord
from lbt_harness.storage.records.study import Axes, StudyRecord
from lbt_harness.storage.results import read_saved
from lbt_harness.studies.store import Store

_SAMPLING = ("fps", "stride", "phase", "frames", "split", "live")


@dataclass(frozen=True)
class SavedSequence:
    """One run's tracks on one sequence."""

    name: str
    folder: Path
    cell: str | None
    """The name of its cell, if it belongs to a study."""
    length: int
    tracked_frames: int
    speed: float
    protocol: str | None
    private: bool
    """Whether it is plain that the benchmark's own detections were not used."""
    reader: str
    """The name of the data set that it was read by."""
    claims: Claims
    """What its class numbers stand for."""

    def tracks(self) -> Table:
        if self.cell:
            return Store(self.folder).tracks(self.cell)
        try:
            file = results_file(self.folder, self.name)
        except InputError as error:
            raise InputError(f"{self.folder / 'data'} has lost the tracks of {self.name}; repeat the run") from error
        return mot.read_results(file, mot.Extent(boxes=BoxForm("sizes")))


@dataclass(frozen=True)
class SavedRun:
    axes: Axes
    phase: int
    sampling: list[str]
    """The options that chose its frames, by name."""
    sequences: list[SavedSequence]


@dataclass(frozen=True)
class SavedFolder:
    path: Path
    runs: list[SavedRun]
    failures: list[str]
    """A study's failed cells, each as `tracker on sequence`."""
    source: Path | None
    dataset: Spec
    """The reader of the source."""
    chose_sequences: bool


def read_folder(folder: Path) -> SavedFolder:
    path = _record_file(folder)
    saved = read_saved(path)
    if isinstance(saved, StudyRecord):
        runs = saved.runs
        failures = [f"{cell.tracker} on {cell.sequence}" for cell in saved.failures]
    else:
        runs = [saved]
        failures = []
    if not runs:
        raise InputError(f"{path} holds no finished run; its failures say why")
    request = runs[0].request
    return SavedFolder(
        path=folder,
        runs=[_run(folder, run) for run in runs],
        failures=failures,
        source=Path(request.source) if request.source else None,
        dataset={"name": request.dataset.name, **request.dataset.options},
        chose_sequences=bool(request.settings.sequence),
    )


def _record_file(folder: Path) -> Path:
    for name in ("run.json", "results.json"):
        if (folder / name).is_file():
            return folder / name
    raise UsageError(f"{folder} holds no run.json or results.json; name the --out of a run or a study")


def _run(folder: Path, run: RunRecord) -> SavedRun:
    sequences = [
        SavedSequence(
            name=name,
            folder=folder,
            cell=record.cell,
            length=record.length,
            tracked_frames=record.sample.frames - (run.timing.sequences[name].dropped or 0),
            speed=run.timing.sequences[name].fps,
            protocol=record.protocol.name if record.protocol else None,
            private=_is_private(run.request.tracker, record.detector),
            reader=run.request.dataset.name,
            claims=_claims(record, run.request.settings.class_map),
        )
        for name, record in run.config.sequences.items()
    ]
    settings = run.request.settings
    sampling = [option for option in _SAMPLING if getattr(settings, option)]
    return SavedRun(Axes.of(run.request), settings.phase, sampling, sequences)


def _claims(record: SequenceRecord, class_map: dict[str, str] | None) -> Claims:
    """As when the run was scored. Where the source names no classes, the detector's own names stand."""
    source = Sequence()
    source.class_names = record.source_class_names or record.class_names
    return Claims(source, record.class_names, class_map or {})


def _is_private(tracker: PluginRecord, detector: PluginRecord) -> bool:
    if tracker.name == "stored":  # Nothing is known of how another tool's results were made.
        return False
    if detector.name == "public":  # A benchmark ships its own as det.txt.
        file = detector.options.get("file")
        return file is not None and PurePath(file).stem.lower() != "det"
    return True
