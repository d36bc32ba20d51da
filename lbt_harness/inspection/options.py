"""The options of `inspect`: those of `score`, and its own."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from lbt_harness.scoring.options import ScoreOptions
from lbt_harness.setup.options import Data, Flag


class InspectOptions(ScoreOptions, Data):
    source: Path | None = None
    """In place of the source that a run has recorded."""
    plugin: Annotated[tuple[Path, ...], Flag("A Python file of plugins.")] = ()
    only_class: Annotated[str, StringConstraints(to_lower=True)] | None = None
    long_miss: float = Field(0.5, ge=0)
    """In seconds."""
    max_images: int = Field(6000, ge=0)
