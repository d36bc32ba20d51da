"""The built-in trackers."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_trackers(register: Register) -> None:
    register("sort", f"{__name__}.sort:Sort")
    register("kiou", f"{__name__}.kiou:Kiou")
    register("bytetrack", f"{__name__}.bytetrack:ByteTrack", default=True)
    register("deepsort", f"{__name__}.deepsort:DeepSort")
