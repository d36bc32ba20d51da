"""`siamese`: compares an object's crop from its last detection with the crop around its prediction."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import FilePath

import lbt_harness as lbt
from lbt_harness.kit.weights import Weights

SHIPPED = Path(__file__).with_name("weights.safetensors")


class Siamese(lbt.Localizer):
    """A small two-crop network, trained on generated scenes alone, for any class of object."""

    needs = frozenset({"images"})

    class Options(lbt.Options):
        weights: FilePath | None = None
        """From `lbt-harness train localizer`. By default, those that come with the package."""

    @classmethod
    def lesson(cls, options: Options, context: lbt.Context, from_scratch: bool) -> Any:
        from lbt_harness.kit.layers import restore
        from lbt_plugins.localizers.siamese.lesson import SiameseLesson
        from lbt_plugins.localizers.siamese.network import Network

        return SiameseLesson(Network() if from_scratch else restore(Network(), Weights.load(options.weights or SHIPPED, "siamese")))
