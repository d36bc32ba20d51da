"""What an offline run keeps of its frames: numbers, and no images."""

import numpy as np

from lbt_harness.pipeline.between.models import VARIANCES

DETECTION = np.dtype(
    [
        ("frame", np.int64),
        ("key", np.int64),
        ("id", np.int64),  # -1 while the tracker has not reported it.
        ("score", np.float64),
        ("label", np.int64),
        ("position", np.float64, (4,)),  # Of the whole box: centre, log width and log height.
        ("shown", np.float64, (4,)),  # The position at which the localizer was shown the object.
        ("log_noise", np.float32, (len(VARIANCES), 4)),  # The variances of its noise model, as learnt by then.
        ("first_frame", np.int64),  # How far the object is there, if this proves its first detection or its last.
        ("last_frame", np.int64),
    ]
)
LOCALIZATION = np.dtype(
    [
        ("frame", np.int64),
        ("source", np.int64),  # The number of the detection from which the object was followed.
        ("position", np.float64, (4,)),
        ("variance", np.float32, (4,)),
    ]
)
