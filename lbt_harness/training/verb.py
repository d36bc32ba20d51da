"""`train`: a localizer or a detector, from generated scenes, ground truth, or a detector's tracks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lbt_harness.contracts import Context
from lbt_harness.errors import UsageError
from lbt_harness.kit.devices import resolve_device
from lbt_harness.setup.choice import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.setup.sources import open_source
from lbt_harness.storage.outputs import claimed_file
from lbt_harness.support.progress import progress_bar
from lbt_harness.training.labels import Labels


def train(
    kind: str,
    source: Path | str | None = None,
    *,
    out: Path | str,
    model: Spec | None = None,
    dataset: Spec | None = None,
    ground_truth: Path | str | None = None,
    sequence: Iterable[str] = (),
    detector: Spec | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    from_scratch: bool = False,
    device: str = "auto",
    overwrite: bool = False,
    plugin: Iterable[Path | str] = (),
    progress: bool = False,
) -> dict[str, float]:
    """Train a `localizer` or `detector`, write its weights to `out`, and return the validation figures.

    Labels are the ground truth. Where there is none, or `detector` is named, they are that detector's tracks.
    After an interrupt, the same call goes on from the last checkpoint.
    """
    out = Path(out)
    if source is not None:
        source = Path(source)
    labels_path = None if ground_truth is None else Path(ground_truth)
    sequence_names = list(sequence)
    registry = Registry(plugin)
    with claimed_file(out, overwrite):
        choice = registry.choose(kind, model or _trainable(registry, kind))
        device = resolve_device(device)

        import torch

        from lbt_harness.training.clips import Clips
        from lbt_harness.training.loop import Trainer

        torch.manual_seed(seed)
        lesson = choice.entry.plugin.lesson(choice.options, Context(device=device, registry=registry), from_scratch)
        if lesson is None:
            raise UsageError(f"{choice} cannot be trained; choose another --model")
        if batch_size:
            lesson.batch_size = batch_size
        if learning_rate:
            lesson.learning_rate = learning_rate

        if not source and not dataset and not labels_path:
            dataset = lesson.scenes
        data, sequences = open_source(registry, source, dataset, sequence_names, labels_path)
        # This JSON is stored with the weights, and tells whether a checkpoint is of the same training.
        recipe: dict[str, Any] = {
            "model": choice.label,
            "source": source.resolve().name if source else None,
            "dataset": data.label,
            "sequences": sequence_names,
            "labels": str(detector) if detector else None,
            "steps": steps or lesson.steps,
            "batch_size": lesson.batch_size,
            "learning_rate": lesson.learning_rate,
            "seed": seed,
            "from_scratch": from_scratch,
        }
        if labels_path:
            recipe["ground_truth"] = labels_path.resolve().name

        labelling = Settings(detector=detector, device=device, smooth=True)
        labels = Labels(Recipe(registry, labelling), progress)
        lesson.prepare(labels.class_names(sequences))
        checkpoint = out.with_name(f"{out.name}.checkpoint")
        trainer = Trainer(lesson, Clips(sequences, labels), device, recipe, checkpoint)
        with progress_bar(f"Training {choice.entry.name}", recipe["steps"], progress) as report:
            figures = trainer.train(report)
        trainer.weights(figures).save(out)
        checkpoint.unlink()
        return figures


def _trainable(registry: Registry, kind: str) -> str:
    """The first plugin of its kind that has a lesson."""
    return next(entry.name for entry in registry.entries(kind) if "lesson" in vars(entry.plugin))
