"""The built-in data sets. A source goes to the first that recognises it."""

from lbt_harness import Register, hookimpl


@hookimpl
def register_datasets(register: Register) -> None:
    register("demo", f"{__name__}.demo:Demo", default=True)
    register("kitti", f"{__name__}.benchmarks.kitti:Kitti")
    register("bdd100k", f"{__name__}.benchmarks.bdd100k:Bdd100k")
    register("visdrone", f"{__name__}.benchmarks.visdrone:VisDrone")
    register("uavdt", f"{__name__}.benchmarks.uavdt:Uavdt")
    register("cvat", f"{__name__}.cvat:Cvat")
    register("detrac", f"{__name__}.detrac:Detrac")
    register("motchallenge", f"{__name__}.motchallenge:MotChallenge")
    register("video", f"{__name__}.video:Video")
