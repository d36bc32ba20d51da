"""The built-in trackers."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_trackers(register: Register) -> None:
    register("lapse", f"{__name__}.lapse:Lapse", default=True)
    register("sort", f"{__name__}.sort:Sort")
    register("kiou", f"{__name__}.kiou:Kiou")
    register("bytetrack", f"{__name__}.bytetrack:ByteTrack")
    register("deepsort", f"{__name__}.deepsort:DeepSort")
    register("centertrack", f"{__name__}.centertrack:CenterTrack")
    register("trades", f"{__name__}.centertrack:Trades")
    register("fairmot", f"{__name__}.fairmot:FairMot")
    register("gsdt", f"{__name__}.fairmot:Gsdt")
    register("transtrack", f"{__name__}.transtrack:TransTrack")
    register("command", f"{__name__}.command:Command")
    register("stored", f"{__name__}.stored:Stored")
