"""The layer between detections, which is Localization-based Tracking around any tracker."""

from lbt_harness.pipeline.between.layer import BetweenFrames

__all__ = ["BetweenFrames"]
