"""What is known of each followed object, beside its motion."""

import numpy as np

STATUS = np.dtype(
    [
        ("detections", np.int64),  # How many it has had.
        ("span", np.float64),  # Seconds from the first of them to the last.
        ("unchecked_for", np.float64),  # Seconds since it was last detected or looked for.
        ("spread", np.float64),  # Of its last localization's centre, in sizes.
        ("doubt", np.float64),  # One less the confidence of that localization.
        ("localized", np.bool_),  # In this frame.
        ("hidden_for", np.float64),  # Seconds for which it has been looked for in vain. Infinite: not to be reported.
        ("gone_for", np.int64),  # Localizations in a row that have called it gone.
        ("lost", np.bool_),  # It had no detection in the last detected frame, and has not been found since.
        ("tentative", np.bool_),  # The tracker took its detection without reporting it, and it was not seen since.
        ("guessed", np.bool_, (4,)),  # Its sides that lay beyond the edge when it entered, and have not been seen.
        ("miss", np.int8),  # The `Miss` that it was first taken for, since its last detection.
    ]
)
