"""What `lapse` knows of a detection, of a track, of the scene, and of a pair of track and detection.

Each is a NumPy record, which compiled code changes in place. The classes here are never instantiated: they declare the
fields once, for the type checker and for the dtype.

A state has four coordinates: centre x and centre y in pixels, log width and log height.
"""

from collections.abc import Iterator
from typing import Annotated, Protocol, TypeVar, get_args, get_origin, get_type_hints, overload

import numpy as np

from lbt_harness import Array
from lbt_harness.kit.tracks import FIELDS

X, Y, LOG_WIDTH, LOG_HEIGHT = range(4)
ZOOM, ADVANCE = 2, 3
"""Camera motion has four coordinates: a shift in x and in y, in pixels, a log zoom about the centre, and an advance.

Advancing is a zoom in proportion to each object's nearness.
"""
MATCHES, OTHERS = range(2)
BEST_SCORES = 16
FLOW_SAMPLES = 512

PerAxis = Annotated[Array, (2,)]
PerCoordinate = Annotated[Array, (4,)]
PerCameraAxis = Annotated[Array, (4,)]
PerKindOfPair = Annotated[Array, (2,)]
Record = TypeVar("Record", covariant=True)


class Records(Protocol[Record]):
    """An array of records."""

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, row: int, /) -> Record: ...
    @overload
    def __getitem__(self, field: str, /) -> Array: ...
    def __iter__(self) -> Iterator[Record]: ...


class Detection:
    position: PerCoordinate
    """The measurement z."""
    noise: PerCoordinate
    """Its variance R, for the centre in sizes."""
    score: float
    """From 0 to 1, scaled up if the detector is a weak one."""
    label: int
    visibility: float
    usable: bool
    """Whether it scores more than `min_score`."""
    may_start: bool
    """Whether it also scores enough for a birth."""


class Track:
    # Those of the fields of every `TableTracker` that are used here. `kit.kalman` and `kit.tracks` describe them.
    position: PerCoordinate
    velocity: PerCoordinate
    pp: PerCoordinate
    pv: PerCoordinate
    vv: PerCoordinate
    box: PerCoordinate
    score: float
    label: int
    detection: int
    hits: int
    misses: int
    born: float
    seen: float
    confirmed: bool

    height: float
    area: float
    """Of its box in pixels, as predicted for this frame or as detected at its birth."""
    estimate: PerCoordinate
    """The position that is reported."""
    last_innovation: PerCoordinate
    log_process_scale: float
    """The log of its own factor on the variance of the centre's process noise."""
    lost_for: float
    """Seconds from its last detection to the frame before this one."""
    mean_score: float
    detection_count: int
    flow_sampled: float
    """When its velocity last went into the scene's flow."""

    appearance_weight: float
    """The fading sum of the weights in its mean embedding."""
    appearance_norm: float
    """The length of that mean."""
    rest_box: PerCoordinate
    """The corners of the place where it has been of late."""
    rest_time: float
    """Seconds for which it was seen there."""
    dormant: bool
    """True once it is past its lifetime, and is only waited for at that place."""

    followed_position: PerCoordinate
    followed_variance: PerCoordinate
    followed_weight: float
    """Under LBT: where it has been followed to in this frame, and the prior probability that this is right."""


class Scene:
    """The current frame, and all that is learnt while tracking one sequence."""

    now: float
    dt: float
    frame_interval: float
    """Seconds since the frame before. Under LBT that is less than `dt`, the time since the last detected frame."""
    places_noted: float
    """When the tracks' places were last noted. Under LBT that is several frames ago."""
    continuity: float
    """Near 1 at a high frame rate, and near 0 at a low one."""
    image_size: PerAxis
    """In pixels; 0 if unknown."""
    extent: PerAxis
    """The image's size or, where that is unknown, as far as boxes have reached."""

    best_scores: Annotated[Array, (BEST_SCORES,)]
    """The highest so far, one from a frame at most; 0 where there is none yet."""
    birth_score: float

    base_noise: PerCoordinate
    """R0: the measurement noise of a detection that overlaps no other."""
    log_process_scale: PerCoordinate
    """The log of the factor on the process noise's variance."""
    log_measurement_scale: PerCoordinate
    """Likewise, on the measurement noise's."""
    log_damping_scale: float
    """Likewise, on the damping."""
    samples: float
    """How many innovations those rest on."""

    mean_area: float
    """Of the tracks, in square pixels."""
    camera_velocity: PerCameraAxis
    camera_scale: PerCameraAxis
    """The factor on the variance of its motion."""
    camera_variance: PerCameraAxis
    """Of the motion since the last frame that its velocity does not explain."""

    coupling: Annotated[Array, (3,)]
    """How far x, y and log width follow a change in log height."""
    coupling_products: Annotated[Array, (3,)]
    coupling_squares: Annotated[Array, (3,)]
    """The sums of the regression that gives it."""

    losses: int
    """How often a confirmed track was lost."""
    recoveries: int
    """How often one was found again."""
    matches: int
    class_changes: int
    """How many of those were with a detection of another class."""

    # Running statistics of the distance between embeddings, for `MATCHES` and for `OTHERS` in a gate.
    distance_mean: PerKindOfPair
    distance_variance: PerKindOfPair
    distance_count: PerKindOfPair

    flow_centres: Annotated[Array, (FLOW_SAMPLES, 2)]
    """A ring buffer of places where tracks were, in pixels."""
    flow_velocities: Annotated[Array, (FLOW_SAMPLES, 4)]
    """Their velocities there, for the centre in sizes a second."""
    flow_count: int
    """How many were ever written."""


class Pair:
    """A track, and a detection in its gate. Pairs are sorted by track."""

    track: int
    detection: int
    innovation: PerCoordinate
    precision: PerCoordinate
    """The inverse of the innovation's variance."""
    zoom_effect: PerCoordinate
    """How much of the innovation a log zoom of 1 would explain."""
    nearness: float
    ceiling: float
    """The log-likelihood ratio if the innovation were 0: all its terms that camera motion does not change."""
    distance: float
    """Between the embeddings; NaN if one is missing."""
    followed_ratio: float
    """Under LBT: the log-likelihood ratio if the track is where it was followed to, less the ceiling."""
    followed_weight: float


def dtype_of(record: type) -> np.dtype:
    fields = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        if get_origin(hint) is Annotated:
            _, shape = get_args(hint)
            fields.append((name, np.dtype((np.float64, shape))))
        else:
            fields.append((name, np.dtype(hint)))
    return np.dtype(fields, align=True)


def _track_dtype() -> np.dtype:
    shared = np.dtype(FIELDS).names or ()
    declared = dtype_of(Track)
    own = [(name, declared[name]) for name in get_type_hints(Track) if name not in shared]
    return np.dtype([*FIELDS, *own], align=True)


DETECTION = dtype_of(Detection)
TRACK = _track_dtype()
SCENE = dtype_of(Scene)
PAIR = dtype_of(Pair)
