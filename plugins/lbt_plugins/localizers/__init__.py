"""The built-in localizers."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_localizers(register: Register) -> None:
    register("siamese", f"{__name__}.siamese:Siamese", default=True)
    register("flow", f"{__name__}.flow:Flow")
    register("coast", f"{__name__}.coast:Coast")
    register("crop", f"{__name__}.crop:Crop")
