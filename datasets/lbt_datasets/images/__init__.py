"""Sequences whose frames are image files."""

from lbt_datasets.images.folder import ImageOptions, ImageSequence
from lbt_datasets.images.labelled import LabelledImages, LabelledOptions
from lbt_datasets.images.numbered import NumberedImages, ZippedImages

__all__ = ["ImageOptions", "ImageSequence", "LabelledImages", "LabelledOptions", "NumberedImages", "ZippedImages"]
