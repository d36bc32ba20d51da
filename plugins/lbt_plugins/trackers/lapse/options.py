"""The options of `lapse`. The defaults are what `tune` finds with studies/tuning/lapse.toml.

Lengths are in *sizes*: an object's size is the root of its box's area. Width and height are logarithms, so their errors
are relative and have no unit. Time is in seconds, and log-likelihood ratios are in nats.
"""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import lbt_harness as lbt
from lbt_harness import Array, Search
from lbt_plugins.trackers._classes import ClassOptions


def _log(low: float, high: float) -> Search:
    return Search(low, high, log=True)


class Constants(lbt.Options):
    """Compiled functions are given these as a NumPy record with the same fields, which costs nothing to pass."""

    # Track management.
    min_score: float = Field(0.1, ge=0, lt=1)
    """Detections that score no more than this are ignored."""
    relative_birth: Annotated[float, Search(0.4, 0.8)] = Field(0.648, gt=0, le=1)
    """The least score that starts a track, once a weak detector's scores are scaled up."""
    birth_per_iou: Annotated[float, Search(0, 0.5)] = Field(0.249, ge=0)
    """Added to it for an IoU of 1 with a stronger or matched detection."""
    tentative_time: Annotated[float, _log(0.02, 0.15)] = Field(0.034, ge=0)
    """Seconds for which a track is tentative, if its scores just suffice for a birth."""
    lifetime: Annotated[float, _log(1, 8)] = Field(3.32, ge=0)
    """Seconds for which a lost track is looked for."""
    rest_lifetime: float = Field(30.0, ge=0)
    """With embeddings: seconds for which the place of a lost object that stood still is remembered."""
    coast_time: Annotated[float, Search(0, 2)] = Field(0.766, ge=0)
    """Seconds for which a hidden track is reported, in a scene where all lost tracks are recovered."""

    # Process noise at the start of a scene, as roots of spectral densities.
    acceleration_x: Annotated[float, _log(0.2, 2)] = Field(0.835, ge=0)
    """White noise in the horizontal acceleration, in sizes / s^1.5."""
    acceleration_y: Annotated[float, _log(0.015, 0.15)] = Field(0.0493, ge=0)
    """Likewise, in the vertical one, and in those of log width and log height."""
    random_walk: Annotated[float, _log(0.06, 0.5)] = Field(0.1547, ge=0)
    """White noise in the centre's velocity, in sizes / s^0.5."""
    random_walk_width: Annotated[float, _log(0.1, 0.8)] = Field(0.243, ge=0)
    """Likewise, of log width."""
    random_walk_height: Annotated[float, _log(0.02, 0.2)] = Field(0.0832, ge=0)
    """Likewise, of log height."""
    damping: Annotated[float, _log(0.02, 0.3)] = Field(0.0835, ge=0)
    """The rate at which velocities decay, in 1 / s."""

    # Measurement noise at the start of a scene, as standard deviations.
    noise_centre: Annotated[float, _log(0.01, 0.1)] = Field(0.029, gt=0)
    """Of a detection's centre, in sizes."""
    noise_width: Annotated[float, _log(0.015, 0.15)] = Field(0.0546, gt=0)
    """Of its log width."""
    noise_height: Annotated[float, _log(0.005, 0.05)] = Field(0.01337, gt=0)
    """Of its log height."""
    occlusion_noise: Annotated[float, _log(10, 100)] = Field(25.1, ge=0)
    """How much those rise for an unsure detection that overlaps another."""
    box_noise: Annotated[float, _log(0.005, 0.05)] = Field(0.01241, ge=0)
    """The most of that noise which is put down to the detector. At 0 its boxes are reported as they are."""

    # Adapting to the scene.
    adaptation_gain: Annotated[float, _log(0.8, 8)] = Field(3.52, ge=0)
    """The step size for the scene's noise and damping, before it is divided by the number of samples."""
    track_gain: Annotated[float, Search(0, 1.5)] = Field(0.479, ge=0)
    """The step size for each track's own process noise, in 1 / s."""
    median_nis: Annotated[float, _log(0.12, 0.6)] = Field(0.275, gt=0)
    """Noise is steered until half of all normalised innovations squared are above this."""
    expected_correlation: Annotated[float, Search(0, 0.8)] = 0.31
    """The mean sign of the product of successive innovations. It is not 0, since detectors' errors persist."""
    camera_shift: Annotated[float, _log(0.3, 3)] = Field(1.05, ge=0)
    """White noise in the camera's pan at the start of a scene, in sizes / s^0.5."""
    camera_zoom: Annotated[float, _log(0.01, 0.1)] = Field(0.0276, ge=0)
    """Likewise, in the log of its zoom."""
    camera_advance: Annotated[float, _log(0.04, 0.4)] = Field(0.1111, ge=0)
    """Likewise, in its forward motion, as the log zoom of an object that is a tenth as tall as the image is wide."""

    # The log-likelihood ratio of a match against a birth.
    birth_cost: Annotated[float, Search(3, 10)] = 7.34
    """What any match saves, in nats."""
    dof: Annotated[float, _log(2.5, 15)] = Field(6.37, gt=0)
    """Degrees of freedom of the Student-t distribution of innovations."""
    size_weight: Annotated[float, _log(0.2, 1.2)] = Field(0.701, ge=0)
    """The weight of the innovation in log width and log height, against the centre's."""
    determinant_weight: Annotated[float, Search(0.6, 1.6)] = Field(1.092, ge=0)
    """The weight of the log-determinant of the innovation covariance."""
    lost_weight: Annotated[float, _log(0.8, 5)] = Field(2.56, ge=0)
    """The cost of having been lost, in nats for each e-fold of that time."""
    outside_cost: Annotated[float, _log(1, 10)] = Field(6.0, ge=0)
    """The cost of a prediction wholly outside the image, in nats."""
    score_weight: Annotated[float, _log(3, 16)] = Field(7.88, ge=0)
    """The weight of the log of the detection's score. At high rates it is up to twice this."""
    iou_weight: Annotated[float, Search(0, 10)] = Field(4.04, ge=0)
    """Nats for an IoU of 1 with the predicted box, at high rates."""
    continuity_time: Annotated[float, _log(0.04, 0.4)] = Field(0.1166, gt=0)
    """A rate counts as high while frames are less than about this many seconds apart."""
    appearance_weight: Annotated[float, _log(2, 12)] = Field(7.02, ge=0)
    """Nats between the appearance of a typical match and of a typical other pair, for a fair embedder."""

    # A new track's velocity, as prior standard deviations for an upright box.
    speed_x: Annotated[float, _log(0.4, 3)] = Field(1.846, ge=0)
    """Horizontal, in sizes / s."""
    speed_y: Annotated[float, _log(0.08, 0.8)] = Field(0.276, ge=0)
    """Vertical, in sizes / s."""
    speed_height: Annotated[float, _log(0.08, 0.8)] = Field(0.23, ge=0)
    """Of log height, in 1 / s."""
    aspect_exponent: Annotated[float, Search(0, 1)] = 0.481
    """Those grow with this power of the aspect ratio: wide objects, such as vehicles, are faster."""


Part = Literal["learning", "camera", "zoom", "flow", "perspective", "overlap", "scores", "occlusion", "coasting"]


class LapseOptions(Constants, ClassOptions):
    birth: float | None = Field(None, gt=0, le=1)
    """The least score that starts a track. By default it follows the detector's own scores."""
    class_vote: bool | Literal["online"] = True
    """Let a track take detections of any class, and report their vote. `online` never relabels earlier frames."""
    without: tuple[Part, ...] = ()
    """Parts of the model to turn off, to see what they are worth."""


class Model(Constants):
    """The constants, with what the other options come to."""

    birth: float = math.nan
    class_weight: float = 1.0
    flow_weight: float = 1.0
    perspective_weight: float = 1.0


_ZERO_WITHOUT: dict[Part, tuple[str, ...]] = {
    "learning": ("adaptation_gain", "track_gain"),
    "camera": ("camera_shift", "camera_zoom", "camera_advance"),
    "zoom": ("camera_zoom", "camera_advance"),
    "flow": ("flow_weight",),
    "perspective": ("perspective_weight",),
    "overlap": ("iou_weight",),
    "scores": ("birth_per_iou", "tentative_time"),
    "occlusion": ("occlusion_noise",),
    "coasting": ("coast_time",),
}
MODEL = np.dtype([(name, np.float64) for name in Model.model_fields])


def model_of(options: LapseOptions) -> Array:
    """An array of one `Model` record, which is the quickest thing to pass to compiled code."""
    model = np.array([tuple(field.default for field in Model.model_fields.values())], MODEL)
    for name in Constants.model_fields:
        model[name] = getattr(options, name)
    if options.birth is not None:
        model["birth"] = options.birth
    if not options.class_vote:
        model["class_weight"] = math.inf
    for part in options.without:
        for name in _ZERO_WITHOUT[part]:
            model[name] = 0
    return model
