"""The built-in embedders, and suppliers of other cues."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_embedders(register: Register) -> None:
    register("timm", f"{__name__}.timm:TimmEmbedder", default=True)
    register("colour", f"{__name__}.colour:Colour")
    register("flow", f"{__name__}.motion:FlowDisplacement", default=True)
    register("localizer", f"{__name__}.motion:Propagation", default=True)
    register("camera", f"{__name__}.motion:CameraMotion", default=True)
    register("none", f"{__name__}.none:NoEmbedder")
