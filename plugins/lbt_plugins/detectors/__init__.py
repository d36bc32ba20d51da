"""The built-in detectors."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_detectors(register: Register) -> None:
    register("public", f"{__name__}.public:Public")
    register("truth", f"{__name__}.truth:TruthDetector")
