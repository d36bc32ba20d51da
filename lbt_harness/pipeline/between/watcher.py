"""What an offline run hears of the online pass."""

from lbt_harness.contracts import Array, Localizations, Table, Tracks
from lbt_harness.pipeline.between.views import View
from lbt_harness.setup.sampling import Sample


class Watcher:
    """This one, that of an online run, keeps nothing."""

    wants_far_ends = False
    """Whether every object is to be localized in the detected frame that ends a gap, to measure its drift."""

    def looked(self, view: View, found: Localizations) -> None:
        """In any frame, once the fusion has taken its localizations."""

    def anchored(self, view: View, tracks: Tracks, keys: Array) -> None:
        """In a detected frame, once the fusion and the localizer are anchored. The tracker has reported `tracks`."""

    def reported(self, tracks: Tracks, keys: Array) -> None:
        """At the end of any frame."""

    def finish(self, results: Table, sample: Sample) -> Table:
        return results
