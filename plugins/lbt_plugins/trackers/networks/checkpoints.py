"""The authors' checkpoints: reading one without running any of it, telling whose it is, and filling a network."""

import argparse
import pickle
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import torch
from torch import Tensor, nn

from lbt_harness.errors import InputError
from lbt_plugins._models import read_state

M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True)
class Method:
    title: str
    marks: tuple[str, ...]
    """How the keys begin that tell its files from those of the methods after it in `METHODS`."""


METHODS = {
    "transtrack": Method("TransTrack", ("transformer.decoder_track.", "combine.")),
    "trades": Method("TraDeS", ("embedconv.", "offset_feats.", "dcn1_1.")),
    "gsdt": Method("GSDT", ("gnn.", "hm_0.", "id_0.")),
    "fairmot": Method("FairMOT", ("id.",)),
    "centertrack": Method("CenterTrack", ("tracking.", "base.pre_img_layer.", "base.pre_hm_layer.")),
}
"""By the tracker's name. TraDeS extends CenterTrack, and GSDT extends FairMOT, so their files may hold those keys."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    method: str
    state: dict[str, Tensor]

    @classmethod
    def read(cls, path: Path, method: str) -> Self:
        """The weights of `method`, which is one of `METHODS`."""
        state = {key.removeprefix("model."): values for key, values in _tensors(path).items()}  # GSDT's wrapper.
        owner = _owner(state)
        if owner and owner != method:
            raise InputError(
                f"{path} is a checkpoint of {METHODS[owner].title}, not of {METHODS[method].title}; "
                f"give it to the tracker {owner}"
            )
        return cls(path, method, state)

    def has(self, layer: str) -> bool:
        """Whether any key belongs to `layer`."""
        return any(key.startswith(f"{layer}.") for key in self.state)

    def length(self, key: str) -> int:
        """Of a tensor's first axis, which counts a layer's outputs."""
        values = self._tensor(key)
        if not values.ndim or not len(values):
            raise self.error(f"'{key}' has the shape {tuple(values.shape)}, which gives no outputs")
        return len(values)

    def fill(self, network: M) -> M:
        """Load the network's every key, and put it in evaluation mode. The file's other keys are passed over.

        The network may have been built on the `meta` device, which spares the drawing of random weights.
        """
        state = {}
        for key, own in network.state_dict().items():
            if key.endswith("num_batches_tracked"):  # It only counts the steps of training.
                state[key] = torch.zeros((), dtype=torch.int64)
                continue
            values = self._tensor(key)
            if values.shape != own.shape:
                raise self.error(f"'{key}' has the shape {tuple(values.shape)}, and must have {tuple(own.shape)}")
            state[key] = values.to(own.dtype)
        network.load_state_dict(state, assign=True)
        return network.eval().requires_grad_(False)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path} does not fit {METHODS[self.method].title}'s network: {cause}")

    def _tensor(self, key: str) -> Tensor:
        if key not in self.state:
            raise self.error(f"it lacks the key '{key}'")
        return self.state[key]


def _tensors(path: Path) -> dict[str, Tensor]:
    try:
        with (
            torch.serialization.safe_globals([argparse.Namespace]),  # TransTrack saves its arguments.
            warnings.catch_warnings(action="ignore"),
        ):
            state = read_state(path)
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except pickle.UnpicklingError as error:
        if refused := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise InputError(
                f"{path} holds a {refused[1]}, which is not opened, since it could run code; "
                "if you trust the file, save its state dict alone with torch.save"
            ) from error
        raise InputError(
            f"{path} is not a checkpoint of tensors alone; check that it is the whole file and not a download page"
        ) from error
    except Exception as error:  # Its type depends on what the bytes happen to spell.
        raise InputError(f"{path} is not a PyTorch checkpoint, or is cut short; download it again") from error
    tensors = {key: values for key, values in state.items() if isinstance(values, Tensor)}
    if not tensors:
        raise InputError(f"{path} holds no weights, neither at its top nor under 'state_dict' or 'model'")
    return tensors


def _owner(state: dict[str, Tensor]) -> str | None:
    for name, method in METHODS.items():
        if any(key.startswith(method.marks) for key in state):
            return name
    return None
