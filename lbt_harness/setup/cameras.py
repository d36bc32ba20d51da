"""A camera as the one sequence of a run."""

from lbt_harness.contracts import Sequence
from lbt_harness.errors import UsageError
from lbt_harness.setup.address import Address
from lbt_harness.setup.settings import Settings

FOR_RECORDINGS = ("dataset", "ground_truth", "sequence", "split")


class CameraSequence(Sequence):
    """It has as many frames as have come so far."""

    has_images = True
    length = 0

    def __init__(self, address: Address) -> None:
        self.address = address
        self.name = address.name


def camera_sequence(address: Address, settings: Settings) -> Sequence:
    if not settings.live:
        raise UsageError(f"{address} is no file or folder; to track a camera or a URL, add --live")
    for name in FOR_RECORDINGS:
        if getattr(settings, name):
            raise UsageError(f"--{name.replace('_', '-')} is for files and folders; leave it out for {address}")
    return CameraSequence(address)
