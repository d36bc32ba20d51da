"""What passes between a study and the processes that run its cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lbt_harness.contracts import Sequence, Truth
from lbt_harness.setup.choice import Choice
from lbt_harness.setup.options import Spec
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.storage.records.run import Tuned

if TYPE_CHECKING:
    from lbt_harness.studies.bench import Bench

Sources = dict[str, set[str]]
"""The digests of plugins' source files, by a name that is the same on every machine, and that two files may share."""


@dataclass(frozen=True)
class Run:
    settings: Settings
    role: Literal["grid", "control", "reference"] = "grid"
    """A `control` is added by `schedules_of`. A `reference` tracks every frame, and is scored on the kept ones."""
    tuned: Tuned | None = None

    @property
    def tracked_settings(self) -> Settings:
        if self.role == "reference":
            return self.settings.model_copy(update={"fps": None, "stride": None, "phase": 0})
        return self.settings


@dataclass(frozen=True)
class Task:
    """What a worker is asked to do with one sequence."""

    source: int
    """The place of the sequence's source in `Job.sources`."""
    sequence: str
    key: str

    def perform(self, bench: "Bench", truth: Truth) -> object:
        """Called in the worker. What it returns is the `answer` of the reply."""
        raise NotImplementedError


@dataclass(frozen=True)
class Cell(Task):
    run: Run
    code: Sources
    """The plugins' source files as they were when the key was made."""

    def perform(self, bench: "Bench", truth: Truth | None) -> "Finished":
        return bench.run(self, truth)


@dataclass(frozen=True)
class Source:
    """What a worker needs to open a source."""

    path: Path | None
    dataset: Spec | None
    sequence: tuple[str, ...]
    plugin: tuple[Path, ...]
    ground_truth: Path | None


@dataclass(frozen=True)
class Job:
    """What all the tasks of a command share."""

    sources: tuple[Source, ...]
    out: Path
    cwd: Path
    contended: bool = False
    """Whether cells share their machine, which spoils their timings."""
    token: str = ""
    """Tells one study from the next, on workers that outlive it."""


@dataclass(frozen=True)
class Finished:
    """A cell's file, to be stored under `name`."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Failure:
    message: str
    traceback: str = ""
    out_of_memory: bool = False
    is_contained: bool = False
    """Whether the process can be trusted with further tasks."""


@dataclass(frozen=True)
class Reply:
    answer: object
    """What the task returned, or a `Failure`."""
    warnings: tuple[str, ...] = ()


def chosen(recipe: Recipe, sequence: Sequence) -> list[Choice]:
    """The plugins that are certain before any is built: the tracker, the detector, and then the others.

    Which default embedders join them depends on the detector.
    """
    choices: list[Choice] = [recipe.tracker, recipe.detector(sequence)]
    if recipe.localizer:
        choices.append(recipe.localizer)
    return [*choices, *recipe.useful_embedders(sequence)]


def may_need_images(recipe: Recipe, sequence: Sequence) -> bool:
    """A cue that the tracker needs may have to be computed from images, too."""
    return any(choice.capabilities(sequence).needs for choice in chosen(recipe, sequence))


def sources(choices: Iterable[Choice]) -> Sources:
    found: Sources = {}
    for choice in choices:
        for file, content in choice.entry.code.sources.items():
            found.setdefault(f"{choice}: {file.parent.name}/{file.name}", set()).add(content)
    return found
