"""The built-in localizers."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_localizers(register: Register) -> None:
    register("flow", f"{__name__}.flow:Flow", default=True)
    register("coast", f"{__name__}.coast:Coast")
