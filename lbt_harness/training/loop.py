"""The one training loop. Each round's data follows from the seed alone, so a resumed run equals an unbroken one."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timm.optim import Muon

from lbt_harness.errors import HarnessError, UsageError
from lbt_harness.kit.lesson import Batch, Lesson
from lbt_harness.kit.weights import Weights
from lbt_harness.training.clips import Clips

VALIDATION_BATCHES = 8


class Trainer:
    def __init__(self, lesson: Lesson, clips: Clips, device: str, recipe: dict[str, Any], checkpoint: Path) -> None:
        self.lesson, self.clips, self.recipe, self.checkpoint = lesson, clips, recipe, checkpoint
        self.device = torch.device(device)
        self.network = lesson.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = Muon(
            [p for p in self.network.parameters() if p.requires_grad], lesson.learning_rate, weight_decay=0.02
        )
        self.step = 0
        if checkpoint.exists():
            self._resume()

    def train(self, report: Callable[[int, str], None]) -> dict[str, float]:
        """Run to the last step, and return the validation figures."""
        lesson, steps, seed = self.lesson, self.recipe["steps"], self.recipe["seed"]
        rng = np.random.default_rng(seed)
        clips = self.clips.draw(min(lesson.clips_a_round, 4 * steps), lesson.clip_frames, rng, held_out=True)
        held_out = [lesson.batch(clips, rng) for _ in range(min(VALIDATION_BATCHES, steps))]
        figures = self._validate(held_out)
        while self.step < steps:
            rng = np.random.default_rng([seed, self.step, 1])
            torch.manual_seed(int(rng.integers(2**31)))
            clips = self.clips.draw(min(lesson.clips_a_round, 4 * steps), lesson.clip_frames, rng)
            self.network.train()
            for _ in range(min(lesson.steps_a_round, steps - self.step)):
                self._learn(lesson.batch(clips, rng), self.step / steps)
                report(self.step, ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
            figures = self._validate(held_out)
            self._save_checkpoint()
        return figures

    def weights(self, figures: dict[str, float]) -> Weights:
        """Stored at half precision. The graphs are exported after that rounding, so that every device agrees."""
        self.network.half().float().to("cpu", memory_format=torch.contiguous_format).eval()
        state = {k: (v.half() if v.is_floating_point() else v).numpy() for k, v in self.network.state_dict().items()}
        graphs = {name: _export(*graph) for name, graph in self.lesson.graphs().items()}
        return Weights(
            self.lesson.kind, {**self.lesson.facts, "training": self.recipe, "validation": figures}, state, graphs
        )

    def _learn(self, batch: Batch, progress: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = self.lesson.learning_rate * min(0.05 + 50 * progress, 1, 1.5 * (1 - progress))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            loss = self.lesson.loss(self._placed(batch))
        if not loss.isfinite():
            raise HarnessError(f"the loss is not finite at step {self.step}; try a lower --learning-rate")
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        self.optimizer.step()
        self.step += 1

    @torch.no_grad()
    def _validate(self, batches: list[Batch]) -> dict[str, float]:
        self.network.eval()
        figures = [self.lesson.validate(self._placed(batch)) for batch in batches]
        return {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}

    def _placed(self, batch: Batch) -> Batch:
        layouts = (torch.channels_last if each.ndim == 4 else torch.preserve_format for each in batch)
        return tuple(each.to(self.device, memory_format=layout) for each, layout in zip(batch, layouts, strict=True))

    def _save_checkpoint(self) -> None:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items() if torch.is_tensor(value)}
        arrays = {name: value.cpu().contiguous().numpy() for name, value in tensors.items()}
        Weights("checkpoint", {"step": self.step, "recipe": self.recipe}, arrays, {}).save(self.checkpoint)

    def _resume(self) -> None:
        saved = Weights.load(self.checkpoint, "checkpoint")
        if saved.facts["recipe"] != self.recipe:
            raise UsageError(f"{self.checkpoint} is from a training with other settings; repeat those, or delete it")
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, values in saved.state.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = torch.from_numpy(values)
        self.network.load_state_dict(groups.pop("network"))
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": {int(k): v for k, v in groups.items()}})
        self.step = saved.facts["step"]


def _has_bfloat16(device: torch.device) -> bool:
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def _export(module: torch.nn.Module, inputs: Batch, axes: dict[int, str]) -> bytes:
    names, graph = [f"input{number}" for number in range(len(inputs))], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            inputs,
            graph,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=dict.fromkeys(names, axes),
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()
