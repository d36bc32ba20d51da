"""The options of a run, each declared once, with its type, default and help.

`Settings`, a study's `Plan`, the options of `Stream` and the command line's flags all follow from these classes. To add
an option, add a field to the group that it belongs to. This module imports neither pydantic nor NumPy, so that `--help`
is quick.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeAlias, get_args, get_origin

from annotated_types import Ge, Gt, Le

from lbt_harness import limits

Spec: TypeAlias = str | Mapping[str, object] | type
"""A plugin with its options: `name:key=value,key=value`, a mapping of `name` and options, or a plugin class."""

Metric: TypeAlias = Literal["HOTA", "MOTA", "IDF1"]
"""What a search can maximise."""


@dataclass(frozen=True)
class Flag:
    """How an option is shown by `--help`, and whether a `Stream` takes it."""

    help: str
    metavar: str | None = None
    stream: bool = False


class Components:
    """One value in a run, and an axis in a study."""

    tracker: Annotated[Spec | None, Flag("Default: lapse.", "T", stream=True)] = None
    detector: Annotated[
        Spec | None, Flag("Default: public where detections are stored, and otherwise hf.", "D", stream=True)
    ] = None
    lbt: Annotated[object, Flag("Detect every N+1 frames, and localize in between. d=auto adapts.", "d=N", stream=True)]
    """It has options of its own, which `settings.Lbt` declares."""
    localizer: Annotated[Spec | None, Flag("Default: siamese.", "L", stream=True)] = None
    threshold: Annotated[float | None, Flag("Drop detections that score under S.", "S", stream=True)] = None


class Processing:
    embedder: Annotated[
        tuple[Spec | None, ...], Flag("Supplies a cue, such as colour; or none. Repeatable.", "E", stream=True)
    ] = ()
    smooth: Annotated[bool, Flag("Offline: smooth the tracks and fill short gaps.")] = False
    device: Annotated[str, Flag("auto (the default), cpu, cuda, cuda:N or mps.", "DEV", stream=True)] = "auto"
    cache: Annotated[bool, Flag("Detect afresh, and store nothing.", stream=True)] = True
    plugin: Annotated[tuple[Path, ...], Flag("A Python file of plugins. Repeatable.", "FILE", stream=True)] = ()


class Data:
    dataset: Annotated[
        Spec | None, Flag("The reader of the source, if it is not recognised or needs options.", "NAME")
    ] = None
    ground_truth: Annotated[Path | None, Flag("Labels that lie apart from the source.", "PATH")] = None
    sequence: Annotated[
        tuple[str, ...], Flag("Only this sequence, or those that a glob matches. Repeatable.", "NAME")
    ] = ()


class Rate:
    """One value in a run, and an axis in a study."""

    fps: Annotated[
        float | None, Gt(0), Flag("Keep one frame in k, for the rate nearest to this.", "F", stream=True)
    ] = None
    stride: Annotated[int | None, Ge(1), Le(limits.FRAMES), Flag("Keep one frame in K.", "K")] = None
    phase: Annotated[int, Ge(0), Flag("Start P frames into the stride.", "P")] = 0


class Timeline:
    frames: Annotated[
        tuple[int | None, int | None] | None, Flag("Only these frames, from 1, both included.", "FIRST:LAST")
    ] = None
    split: Annotated[Literal["train-half", "val-half"] | None, Flag("Of N frames, 1 to N//2+1, or the rest.")] = None
    """As CenterTrack and ByteTrack cut MOT17's training sequences."""
    source_fps: Annotated[float | None, Gt(0), Flag("The source's own rate, if it states none.", "F")] = None


class Fit:
    """What settles a doubt about how results fit the ground truth."""

    unlabelled: Annotated[
        Literal["empty", "skip"] | None,
        Flag("Frames without a label hold no object, or are not scored. By default the labels tell."),
    ] = None
    class_map: Annotated[
        dict[str, str] | None, Flag("The ground truth's class for each of the results'.", "0=person,2=car")
    ] = None
    """For a class number or name of the results: the ground truth's, `none` for no class, or `drop`."""
    as_is: Annotated[bool, Flag("Score results that seem not to fit the ground truth.")] = False


class Rates:
    """Several rates, in place of `Rate`."""

    fps: Annotated[tuple[Annotated[float, Gt(0)], ...], Flag("Frame rates.", "25,5,1")] = ()
    stride: Annotated[tuple[Annotated[int, Gt(0)], ...], Flag("Or: keep one frame in so many.", "1,5,25")] = ()
    phases: Annotated[
        Literal["all"] | Annotated[int, Ge(1)],
        Flag("Run this many offsets of each stride, and report the spread.", "all|N"),
    ] = 1


class Axes(Rates):
    """What a study has in place of `Components` and `Rate`. Its runs are all the combinations."""

    tracker: Annotated[tuple[Spec | None, ...], Flag("Repeatable, as are --detector, --localizer and --lbt.", "T")] = ()
    detector: Annotated[tuple[Spec | None, ...], Flag("Add `truth` to judge association alone.", "D")] = ()
    localizer: Annotated[tuple[Spec | None, ...], Flag("For each run with LBT.", "L")] = ()
    lbt: Annotated[tuple[object, ...], Flag("Frames between detections, and offline=, delay= or rescue=.", "d=0,1,3")]
    reference: Annotated[bool, Flag("Also score the full-rate run on each rate's frames.")] = False
    control: Annotated[bool, Flag("Do not add coasting, interpolation and d=0 with rescue.")] = True
    threshold: Annotated[tuple[float, ...], Flag("Detection thresholds.", "0.3,0.5")] = ()
    pr: Annotated[bool, Flag("A table of PR metrics, over --threshold or else 0 to 1 by 0.1.")] = False
    baseline: Annotated[
        str | None, Flag("The tracker, localizer or detector to compare with. Default: the best tracker.", "LABEL")
    ] = None


class Networks:
    """For a study of trackers that have networks of their own."""

    checkpoints: Annotated[Path | None, Flag("The folder of the files in the study file's [weights].", "DIR")] = None
    own_detections: Annotated[bool, Flag("Networks keep their own detections; --detector is for the others.")] = False


class Unlabelled:
    """For a study without ground truth."""

    agreement: Annotated[
        float | None,
        Gt(1),
        Le(100),
        Flag("Find the cheapest setting with this agreement, in percent, and use no ground truth. Default: 80.", "A"),
    ] = None
    detector_seconds: Annotated[
        float | None, Gt(0), Flag("For costs: the seconds a frame of a detector whose boxes are in a file.", "S")
    ] = None


class Tuning:
    """How `tune` and `study --tune` search."""

    search: Annotated[
        tuple[str, ...], Flag("Search an option, or threshold, in LOW:HIGH[:log] or A,B,C. Repeatable.", "NAME=RANGE")
    ] = ()
    fix: Annotated[tuple[str, ...], Flag("Leave an option, or threshold, at its default. Repeatable.", "NAME")] = ()
    hold_out: Annotated[
        tuple[str, ...], Flag("Report on these videos, and tune on the others. A glob. Repeatable.", "NAME")
    ] = ()
    metric: Annotated[Metric, Flag("What is maximised. Default: HOTA.")] = "HOTA"
    sampler: Annotated[
        Literal["tpe", "cmaes", "random"] | None, Flag("Default: tpe, and cmaes for more than 10 options.")
    ] = None
    seed: Annotated[int, Ge(0), Le(2**32 - 1), Flag("Of the search. Default: 0.", "N")] = 0
    batch: Annotated[int | None, Ge(1), Flag("Trials proposed at once. Default: 4 for tpe, otherwise 16.", "N")] = None


class Budget:
    trials: Annotated[int, Ge(1), Le(limits.TRIALS), Flag("Default: 100.", "N")] = 100


class StudyBudget:
    tune: Annotated[
        int | None, Ge(1), Le(limits.TRIALS), Flag("Tune each run with N trials, and report held-out figures.", "N")
    ] = None


class Pace:
    """For `run` and `Stream` alone. A study has `--lbt delay=K`, which can be repeated."""

    live: Annotated[bool, Flag("Answer each frame as it comes, with the detector in the background.", stream=True)] = (
        False
    )


class RunOptions(Components, Processing, Data, Rate, Timeline, Fit):
    pass


class StudyOptions(Axes, Networks, Unlabelled, StudyBudget, Tuning, Processing, Data, Timeline, Fit):
    pass


class TuneOptions(Budget, Tuning, Rates, RunOptions):  # type: ignore[misc]
    """Those of a run, with several rates in place of one."""


@dataclass(frozen=True)
class Declaration:
    name: str
    annotation: object
    default: object
    flag: Flag

    @property
    def is_repeatable(self) -> bool:
        return get_origin(self.annotation) is tuple and get_args(self.annotation)[-1] is ...


def declarations(group: type) -> dict[str, Declaration]:
    """The options of a group and of the groups that it includes, by name, in the order of `--help`."""
    found = {}
    for base in group.__mro__:
        for name, annotated in inspect.get_annotations(base).items():
            is_option = get_origin(annotated) is Annotated and isinstance(get_args(annotated)[-1], Flag)
            if is_option and name not in found:
                annotation, *_constraints, flag = get_args(annotated)
                found[name] = Declaration(name, annotation, vars(base).get(name), flag)
    return found


NOT_IN_A_STREAM = tuple(name for name, option in declarations(RunOptions).items() if not option.flag.stream)
"""The options of a run that a stream refuses."""
