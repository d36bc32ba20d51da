"""`coast`: the control that any localizer must beat."""

import lbt_harness as lbt


class Coast(lbt.Localizer):
    """Looks at nothing: between detections, the motion model alone moves the boxes."""

    is_blind = True

    def localize(self, priors: lbt.Tracks, frame: lbt.Frame) -> lbt.Localizations:
        return lbt.Localizations.unseen(priors)
