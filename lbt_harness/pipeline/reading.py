"""Frames for the loop: decoded only if wanted, a few ahead, on a thread."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor

from lbt_harness import limits
from lbt_harness.contracts import Array, Frame, Sequence
from lbt_harness.errors import InputError, blame
from lbt_harness.setup.sampling import Sample

AHEAD = 8


def read_frames(sequence: Sequence, sample: Sample, decode_every: int) -> Generator[Frame, None, None]:
    """Every kept frame, with an image on each `decode_every`-th, or on none if that is 0."""
    images = read_ahead(sequence, sample.indices[::decode_every]) if decode_every else iter(())
    for place, (index, time) in enumerate(zip(sample.indices.tolist(), sample.times.tolist(), strict=True)):
        has_image = decode_every > 0 and place % decode_every == 0
        yield Frame(index, time, next(images) if has_image else None)


def read_ahead(sequence: Sequence, indices: Array, ahead: int = AHEAD) -> Generator[Array, None, None]:
    with blame(f"{sequence.name} failed to decode"), ThreadPoolExecutor(1, "decode") as thread:
        images = iter(sequence.images(indices))
        pending: deque[Future[Array | None]] = deque(thread.submit(next, images, None) for _ in range(ahead))
        shape = None
        for index in indices:
            image = pending.popleft().result()
            if image is None:
                raise InputError(f"{sequence.name} ends before frame {index + 1} of {sequence.length}")
            if shape is None:
                shape = image.shape
            if image.shape != shape:
                sizes = f"{image.shape[1]}x{image.shape[0]}, and earlier ones are {shape[1]}x{shape[0]}"
                raise InputError(f"{sequence.image_path(index) or sequence.name}: frame {index + 1} is {sizes}")
            limits.require(image.shape[0] * image.shape[1], limits.PIXELS, "pixels", sequence.name)
            pending.append(thread.submit(next, images, None))
            yield image
