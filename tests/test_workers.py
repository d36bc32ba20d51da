"""A study's worker processes: what a failure costs, how they end, and what they tell the user."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import lbt_harness as lbt
from helpers import HARNESS, sequence, walkers, write
from lbt_harness import limits
from lbt_harness.studies import pool
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.plan import Plan

PLUGINS = """
    import ctypes, logging, os, pathlib, numpy as np, lbt_harness as lbt
    LEFT_BEHIND = []

    class Bad(lbt.Tracker):
        class Options(lbt.Options):
            how: str = "well"
        def update(self, detections, frame):
            if "spoil" in LEFT_BEHIND:
                raise ValueError("spoilt by an earlier cell")
            if "hoard" in LEFT_BEHIND and self.options.how != "hoard":
                raise MemoryError
            LEFT_BEHIND.append(self.options.how)
            if self.options.how == "spin":
                pathlib.Path("started").write_text(str(os.getpid()))
                ctypes.PyDLL(None).sleep(300)
            logging.getLogger("lbt_harness").warning("Mind the gap.")
            return lbt.Tracks.of(range(len(detections)), detections.boxes)

    class Deep(lbt.Tracker):
        needs = frozenset({"depth"})
        def update(self, detections, frame):
            return lbt.Tracks.of(detections.cues["depth"][:, 0], detections.boxes)

    class Declaring(lbt.Detector):
        supplies = frozenset({"depth"})
        def detect(self, frames):
            found = [self.context.sequence.detections().detections(frame.index) for frame in frames]
            return [lbt.Detections.of(each.boxes, depth=each.boxes[:, 1:2] // 100) for each in found]

    class Deciding(Declaring):
        supplies = frozenset()
        def __init__(self, options, context):
            super().__init__(options, context)
            self.supplies = frozenset({"depth"})

    @lbt.hookimpl
    def register_trackers(register):
        register("bad", Bad), register("deep", Deep)

    @lbt.hookimpl
    def register_detectors(register):
        register("declaring", Declaring), register("deciding", Deciding)
"""
PROGRAM = "import os, pathlib, time; pathlib.Path('started').write_text(str(os.getpid())); time.sleep(300)"


@pytest.fixture(autouse=True)
def small(own_folder, monkeypatch):
    monkeypatch.setattr("lbt_harness.studies.studying.write_report", lambda *arguments: None)
    sequence(truth=walkers(6))
    write("mine.py", PLUGINS)


def study(**options):
    return lbt.study("data", plugin="mine.py", out="out", jobs=1, **options)


def test_a_cell_is_not_failed_by_what_an_earlier_one_left_behind():
    result = study(tracker=["bad:how=spoil", "bad:how=hoard", "bad"])
    assert [failure["tracker"] for failure in result["failures"]] == ["bad:how=spoil"]
    assert [run["combined"]["HOTA"] for run in result["runs"]] == [100, 100]


def test_a_plugin_that_is_edited_as_a_study_starts_is_not_stored_under_its_old_key(monkeypatch):
    def edit_then_start(job, count, start=pool.started):
        write("mine.py", PLUGINS + "    # edited\n")
        return start(job, count)

    monkeypatch.setattr(pool, "started", edit_then_start)
    assert "mine.py has changed since the study began" in study(tracker="bad")["failures"][0]["error"]
    assert not list(Path("out/cells").glob("*.safetensors"))


def test_a_warning_reaches_the_studys_logger_once(caplog):
    Path("data/walk/seqinfo.ini").unlink()
    with caplog.at_level(logging.WARNING):
        study(tracker="bad", stride=[1, 2, 3])
    assert caplog.messages.count("Mind the gap.") == 1
    assert sum("states no frame rate" in message for message in caplog.messages) == 1


def test_a_custom_cue_may_come_from_the_detector():
    result = study(tracker="deep", detector=["declaring", "deciding"])
    assert [run["combined"]["HOTA"] for run in result["runs"]] == [100, 100]
    with pytest.raises(lbt.UsageError, match="needs the cue 'depth'"):
        study(tracker="deep")


def test_the_limit_on_cells_counts_controls_and_references(monkeypatch):
    plan = Plan.parse({"source": "data", "lbt": [0, 1], "stride": [1, 3], "phases": "all", "reference": True}, "study")
    cells = 2 * 4 + 2 * 4 + 2 * 3  # Both d and two controls at four phases, and references at the thinned three.
    monkeypatch.setattr(limits, "GRID_CELLS", cells)
    assert len(Grid(plan).runs) == cells
    monkeypatch.setattr(limits, "GRID_CELLS", cells - 1)
    with pytest.raises(lbt.InputError, match="22 cells is past the limit"):
        Grid(plan)


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never came about")


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def running(*words, log="study.log"):
    """A process that is killed after the block, with its descendants."""
    with Path(log).open("w") as file:
        process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=file, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.kill()
        process.wait()


def stuck():
    """The process that a cell is stuck in, once there is one."""
    until(lambda: Path("started").exists() and Path("started").read_text())
    process = psutil.Process(int(Path("started").read_text()))
    Path("started").unlink()
    return process


def assert_end(processes):
    try:
        until(lambda: not any(map(alive, processes)))
    finally:
        for process in filter(alive, processes):
            process.kill()


STUDY = [*HARNESS, "study", "data", "--plugin", "mine.py", "--out", "out"]


@pytest.mark.parametrize(
    ("tracker", "ending"),
    [("bad:how=spin", signal.SIGKILL), ("program", signal.SIGKILL), ("program", signal.SIGINT)],
)
def test_nothing_outlives_a_study(tracker, ending):
    if tracker == "program":
        tracker = f"command:args={sys.executable} {write('program.py', PROGRAM)}"
    with running(*STUDY, "--tracker", tracker) as process:
        busy, descendants = stuck(), process.children(recursive=True)
        assert busy in descendants
        if ending == signal.SIGINT:  # A terminal sends Ctrl-C to the whole group.
            os.killpg(process.pid, ending)
        else:
            process.kill()
        assert_end([process, *descendants])


def test_dask_ends_an_abandoned_cell_and_names_what_it_has_lost():
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduling = [sys.executable, "-m", "distributed.cli.dask_scheduler", *local, "--port", "0"]
    with ExitStack() as stack:
        scheduler = stack.enter_context(running(*scheduling, log="scheduler.log"))
        until(lambda: "dashboard at" in Path("scheduler.log").read_text())
        address = Path("scheduler.log").read_text().partition("Scheduler at:")[2].split()[0]
        working = [sys.executable, "-m", "distributed.cli.dask_worker", address, *local, "--nthreads=1", "--no-nanny"]
        worker = stack.enter_context(running(*working, log="worker.log"))
        command = [*STUDY, "--tracker", "bad:how=spin", "--scheduler", address]

        with running(*command) as process:
            busy = stuck()
            process.kill()
            assert_end([busy])

        process = stack.enter_context(running(*command))
        busy = stuck()
        worker.kill()
        assert_end([busy])
        until(lambda: "Every Dask worker is lost" in Path("study.log").read_text())
        scheduler.kill()
        assert process.wait(120) == 1
        said = Path("study.log").read_text()
        assert said.splitlines()[-1].startswith(f"Error: lost the Dask scheduler at {address}")
        assert "Traceback" not in said
