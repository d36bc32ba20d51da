"""From what the user named to a live source."""

from os import PathLike
from pathlib import Path

from lbt_harness.contracts import Sequence
from lbt_harness.errors import UsageError
from lbt_harness.live.camera import Camera
from lbt_harness.live.player import Player
from lbt_harness.live.source import LiveSource
from lbt_harness.setup.address import Address
from lbt_harness.setup.cameras import CameraSequence
from lbt_harness.setup.sampling import Sampling
from lbt_harness.setup.settings import Recipe
from lbt_harness.setup.sources import open_source


def open_live(sequence: Sequence, sampling: Sampling) -> LiveSource:
    if isinstance(sequence, CameraSequence):
        return Camera(sequence, sampling)
    return Player(sequence, sampling)


def only_sequence(recipe: Recipe, source: str | PathLike[str] | int) -> Sequence:
    if address := Address.of(source):
        return CameraSequence(address)
    _, sequences = open_source(recipe.registry, Path(str(source)), None)
    if len(sequences) > 1:
        raise UsageError(f"{source} holds {len(sequences)} sequences; name one of them")
    if not sequences[0].has_images:
        raise UsageError(f"{source} has no images")
    return sequences[0]
