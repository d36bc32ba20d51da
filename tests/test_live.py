"""Live runs on recorded sources, and the live `Stream`. No test depends on how fast the machine is."""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbt_harness as lbt
from cameras import BOXES, bright, picture, wait_for_rows, wait_until
from helpers import HARNESS, as_detections, cli, process, refused, sequence, walkers, write, write_video
from lbt_harness.live.feed import Captured, Feed
from lbt_harness.pipeline.loop import Pipeline
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Recipe, Settings
from lbt_harness.support.durations import Durations

QUICK = {"live": True, "tracker": "bytetrack", "localizer": "coast"}
QUICK_WORDS = ("--live", "--tracker", "bytetrack", "--localizer", "coast")


def scene(length, fps, seconds_a_decode=0.0, decoded=None):
    class Scene(lbt.Sequence):
        name = "scene"
        has_images = True

        def images(self, indices):
            for index in indices:
                time.sleep(seconds_a_decode)
                if decoded is not None:
                    decoded.append(index)
                yield picture()

    class Scenes(lbt.Dataset):
        def sequences(self, source):
            only = Scene()
            only.length, only.fps = length, fps
            return [only]

    return Scenes


class Walkers(lbt.Detector):
    """Objects that enter one by one. It answers only when it may."""

    stateful = True
    may_answer = None

    def detect(self, frames):
        if self.may_answer:
            self.may_answer.acquire()
        index = frames[0].index
        return [lbt.Detections.of([[2 * index, 80 * k, 2 * index + 30, 80 * k + 60] for k in range(1 + index // 12)])]


def pipeline(**options):
    settings = Settings.parse({"detector": Walkers, "tracker": "bytetrack", "localizer": "coast", **options}, "test")
    return Pipeline(Recipe(Registry(), settings), None, 25)


@pytest.mark.parametrize(("least_gap", "delay", "d"), [(0, 4, 3), (7, 2, 7)])
def test_a_detector_that_takes_k_frames_gives_the_tracks_of_delay_k(least_gap, delay, d):
    live = pipeline(live=True, lbt=least_gap)
    may_answer = live.perception.detector.may_answer = threading.Semaphore(0)
    repeatable = pipeline(lbt=f"d={d},delay={delay}")
    for index in range(40):
        if index >= delay and (index - delay) % (d + 1) == 0:
            may_answer.release()
            live.late.wait_for(lambda: None)
        ours, theirs = (each.step(lbt.Frame(index, index / 25)) for each in (live, repeatable))
        assert ours.ids.tolist() == theirs.ids.tolist()
        assert np.array_equal(ours.boxes, theirs.boxes)
    may_answer.release()
    live.late.close()
    assert len(ours) >= 2 and live.detected == repeatable.detected


def test_dropped_frames_are_counted_and_scored_as_unanswered():
    answered = set()

    class Slow(lbt.Localizer):
        def localize(self, priors, frame):
            time.sleep(0.03)
            answered.add(frame.index)
            return lbt.Localizations.unseen(priors)

    source = sequence(truth=walkers(150), fps=100)
    result = lbt.run(source, **QUICK | {"localizer": Slow}, out="run")
    timing = result["timing"]
    assert timing["dropped"] > 0 and timing["frames"] + timing["dropped"] == 150
    assert timing["sequences"]["walk"]["dropped"] == timing["dropped"]
    assert timing["latency"]["p95"] >= max(0.03, timing["latency"]["median"])
    tracks = result.tracks["walk"]
    assert 0 < len(np.unique(tracks.frames)) <= timing["frames"]
    figures = result["combined"]
    assert figures["FN"] >= 3 * timing["dropped"]
    assert figures["FN"] + len(tracks) - figures["FP"] == 3 * 150
    assert lbt.score(source, "run")["combined"] == figures

    rows = pandas.read_csv("run/tracks.csv")
    assert np.allclose(rows["time"], (rows["frame"] - 1) / 100)
    assert np.allclose(rows[["id", "left", "width"]], pandas.DataFrame(result.table)[["id", "left", "width"]])
    assert json.loads(Path("run/run.json").read_text())["combined"] == figures


def test_decoding_that_cannot_keep_up_skips_to_the_present():
    decoded = []
    timing = lbt.run(dataset=scene(1000, 500, 0.02, decoded), detector=bright, **QUICK)["timing"]
    assert len(decoded) < 500 and decoded[-1] == 999
    assert timing["frames"] + timing["dropped"] == 1000


def test_each_sequence_is_played_in_turn_and_the_command_can_be_repeated():
    for name in ("one", "two"):
        sequence(f"data/{name}", truth=walkers(40), fps=50)
    cli("run", "data", *QUICK_WORDS, "--stride", 2, "--out", "run")
    shown = cli("run", "data", *QUICK_WORDS, "--stride", 2, "--out", "run").stdout
    assert "From capture to answer" in shown
    timing = json.loads(Path("run/run.json").read_text())["timing"]
    assert timing["frames"] + timing["dropped"] == 40 and timing["sequences"].keys() == {"one", "two"}
    assert Path("run/tracks.csv").read_text().count("sequence,frame") == 1


def test_a_failure_in_the_background_is_raised_with_its_cause_and_the_tracks_are_kept():
    calls = []
    earlier_threads = set(threading.enumerate())

    def failing(image):
        calls.append(image)
        if len(calls) > 6:
            raise MemoryError("the card is full")
        return bright(image)

    with pytest.raises(lbt.HarnessError, match=r"detector 'failing', scene, frame \d+: .*card is full") as caught:
        lbt.run(dataset=scene(10_000, 50), detector=failing, out="run", **QUICK)
    assert isinstance(caught.value.__cause__, MemoryError)
    saved = json.loads(Path("run/run.json").read_text())
    assert saved["config"]["sequences"]["scene"]["tracks"] == pandas.read_csv("run/tracks.csv")["id"].nunique() == 2
    new_threads = set(threading.enumerate()) - earlier_threads
    assert not [each for each in new_threads if each.name.startswith(("perception", "capture", "decode"))]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("clip.mp4 --live --smooth", "--smooth looks at later frames"),
        ("clip.mp4 --live --lbt d=3,offline=true", "offline=true looks at later frames"),
        ("clip.mp4 --live --lbt d=3,delay=2", "imitates --live"),
        ("0", "camera 0 is no file or folder; to track a camera or a URL, add --live"),
        ("0 --live --split val-half", "--split is for files and folders"),
        ("0 --live --ground-truth gt.txt", "--ground-truth is for files and folders"),
        ("0 --live --render-errors", "needs ground truth"),
    ],
)
def test_what_makes_no_sense_live_is_refused(words, message, monkeypatch):
    monkeypatch.delattr(cv2, "VideoCapture")
    assert message in refused("run", *words.split(), code=2)


def test_a_trackers_offline_step_is_left_out_and_the_result_says_so():
    result = lbt.run(sequence(fps=50), **QUICK | {"tracker": "kiou"})
    assert result["config"]["offline"] == []
    assert "the offline step of kiou does not run live" in result["config"]["sequences"]["walk"]["notes"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_tracks_can_be_read_as_they_come_and_a_signal_leaves_a_whole_result(stop):
    truth = walkers(20_000)
    source = sequence(truth=truth, detections=as_detections(truth), fps=50)
    words = [*HARNESS, "run", source, *QUICK_WORDS, "--out", "run", "--json"]
    without_nohup = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=without_nohup) as running:
        try:
            wait_for_rows(Path("run/tracks.csv"), 90, running)
        finally:
            running.send_signal(stop)
        result = json.loads(running.stdout.read())
    assert running.returncode == 0
    record = result["config"]["sequences"]["walk"]
    assert record["frames"] == result["timing"]["frames"] + result["timing"]["dropped"] < 20_000
    assert f"the run was ended at frame {record['frames']} of 20000" in record["notes"]
    for saved in ("run", "run/tracks.csv"):
        assert lbt.score(source, saved)["combined"] == result["combined"]
    assert "bytetrack, live" in cli("inspect", "run", "--out", "page.html").stdout
    warning = f"(--live): it tracked only {result['timing']['frames']:,} of 20,000 frames"
    assert warning in cli("export", "run", "--out", "run.zip").stderr


def test_a_run_that_is_ended_early_names_the_sequences_that_it_did_not_reach():
    for name in ("one", "two"):
        sequence(f"data/{name}", truth=walkers(5_000), fps=50)

    class Ending(lbt.Detector):
        stateful = True

        def detect(self, frames):
            if frames[0].index > 0:
                signal.raise_signal(signal.SIGINT)
            return [lbt.Detections.of([[0, 0, 30, 60]])]

    result = lbt.run("data", detector=Ending, out="run", **QUICK)
    saved = json.loads(Path("run/run.json").read_text())
    assert list(saved["config"]["sequences"]) == ["one"] and saved["combined"] == result["combined"]
    assert "the run was ended before two" in saved["config"]["sequences"]["one"]["notes"]


@pytest.mark.parametrize(("moment", "kept"), [("loading", []), ("rendering", ["clip.txt", "run.json", "tracks.csv"])])
def test_sigterm_before_or_after_the_frames_leaves_no_lock_and_no_draft(moment, kept):
    write_video("clip.mp4", [picture()] * 10)
    script = """
        import signal, sys
        import lbt_harness as lbt
        from lbt_harness.render.drawing import Painter

        def end_if(moment):
            if sys.argv[1] == moment:
                signal.raise_signal(signal.SIGTERM)

        Painter.draw = lambda *_: end_if("rendering")
        try:
            lbt.run("clip.mp4", live=True, detector=lambda _: end_if("loading"), localizer="coast", render=True)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert process(sys.executable, write("script.py", script), moment).stdout.split() == ["interrupted"]
    assert sorted(path.name for path in Path("runs").rglob("*") if path.is_file()) == kept


def test_nothing_is_compiled_or_loaded_from_disk_once_the_source_has_started():
    """In a new process, where nothing is in memory yet. The first picture is blank."""
    write_video("clip.mp4", [np.zeros_like(picture())] * 5 + [picture()] * 45)
    script = f"""
        import sys
        from pathlib import Path
        from numba.core import event
        import lbt_harness as lbt
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from cameras import bright

        class Listener(event.Listener):
            def on_start(self, _):
                print("late" if Path("run/tracks.csv").exists() else "early")
            def on_end(self, _):
                pass

        event.register("numba:compiler_lock", Listener())
        print(lbt.run("clip.mp4", live=True, detector=bright, out="run")["config"]["sequences"]["clip"]["tracks"])
    """
    *loads, tracks = process(sys.executable, write("script.py", script)).stdout.split()
    assert set(loads) == {"early"} and int(tracks) == 2


def test_memory_does_not_grow_with_the_frames():
    blocks = []

    def counting(image):
        if len(calls) in (600, 1600):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
        if len(calls) == 1600:
            signal.raise_signal(signal.SIGINT)
        calls.append(None)
        return bright(image)

    calls = []
    lbt.run(dataset=scene(1_000_000, 500), detector=counting, threshold=0.5, out="run", **QUICK)
    assert blocks[1] - blocks[0] < 700  # Keeping one object for each detection would add 1,000.


def test_a_played_file_is_rendered_whole():
    write_video("clip.mp4", [picture()] * 20)
    assert "clip-tracks.mp4" in lbt.run("clip.mp4", detector=bright, render=True, out="run", **QUICK)["files"]
    with av.open("run/clip-tracks.mp4") as video:
        assert len(list(video.decode(video=0))) == 20


def test_a_live_stream_answers_while_its_detector_is_busy_and_keeps_its_own_copy_of_the_image():
    may_answer = threading.Semaphore(1)  # For the call that warms it up.

    def slow(image):
        may_answer.acquire()
        return bright(image)

    with lbt.Stream(25, detector=slow, **QUICK) as stream:
        for _ in range(5):
            image = picture()
            assert not len(stream.step(image))
            image[:] = 0
        may_answer.release()
        wait_until(lambda: len(stream.step(image)))
        assert np.allclose(stream.step(image).boxes, BOXES, atol=1)
        with pytest.raises(lbt.UsageError, match="runs its own detector"):
            stream.step(image, detections=[])
        may_answer.release()
    with pytest.raises(lbt.UsageError, match="closed"):
        stream.step(image)


def test_a_delayed_stream_keeps_its_own_copy_of_the_image():
    fresh, refilled = (lbt.Stream(25, detector=bright, lbt="d=3,delay=4", localizer="flow") for _ in range(2))
    buffer = picture()
    for index in range(15):
        image = np.roll(picture(), 3 * index, axis=1)
        buffer[:] = image
        expected = fresh.step(image).boxes
        assert np.array_equal(refilled.step(buffer).boxes, expected)
    assert len(expected) == 2


def test_detections_that_are_passed_to_a_delayed_stream_belong_to_their_own_frame():
    options = {"lbt": "d=3,delay=4", "tracker": "bytetrack", "localizer": "coast"}
    detecting = lbt.Stream(25, detector=Walkers, **options)
    given = lbt.Stream(25, **options)
    buffer = np.zeros((1, 4))
    for index in range(12):
        buffer[:] = [2 * index, 0, 2 * index + 30, 60]
        expected = detecting.step(picture()).boxes
        tracks = given.step(picture(), detections=buffer if given.needs_detections else None)
        assert np.array_equal(tracks.boxes, expected)
    assert len(expected) == 1


def test_a_stream_cannot_be_offline():
    with pytest.raises(lbt.UsageError, match="offline=true looks at later frames"):
        lbt.Stream(25, lbt="d=3,offline=true")


def test_a_stream_tells_its_plugins_the_rate_of_the_source_that_it_watches():
    rates = set()

    class Noting(lbt.Detector):
        def detect(self, frames):
            rates.add(self.context.fps)
            return [lbt.Detections.of([[0, 0, 30, 60]])]

    stream = lbt.Stream(detector=Noting, **QUICK)
    assert list(stream.watch(write_video("clip.mp4", [picture()] * 5, fps=50)))
    assert rates == {50}
    with pytest.raises(lbt.UsageError, match="needs a new Stream"):
        next(stream.watch("clip.mp4"))


@pytest.mark.parametrize(("name", "size"), [("centertrack", "width=160,height=96"), ("transtrack", "size=120")])
def test_a_joint_network_runs_in_the_background(references, name, size):
    image = cv2.imread(str(min(references.clip.iterdir())))
    tracker = f"{name}:weights={references.checkpoint(name)},{size}"
    with lbt.Stream(30, **QUICK | {"tracker": tracker}) as stream:
        assert not len(stream.step(image))
        wait_until(lambda: len(stream.step(image)))
        assert set(stream.table["class"]) == {"person"}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a thread has no priority of its own")
def test_the_detector_gives_way_to_the_frame_loop():
    own = os.nice(0)
    niceness = []
    with lbt.Stream(detector=lambda image: niceness.append(os.nice(0)), **QUICK) as stream:
        stream.step(picture())
    assert set(niceness) == {min(own + 10, 19)} and os.nice(0) == own


@given(st.lists(st.floats(1e-4, 100), min_size=1), st.sampled_from([0.5, 0.95]))
def test_a_quantile_is_never_too_low_and_at_most_one_percent_too_high(values, share):
    durations = Durations()
    for value in values:
        durations.add(value)
    exact = np.quantile(values, share, method="inverted_cdf")
    assert 1 - 1e-9 <= durations.quantile(share) / exact <= 1.01 + 1e-9


def test_of_waiting_frames_only_the_newest_and_a_fresh_one_before_it_are_answered():
    def taken(captured_at):
        feed = Feed()
        feed.fill(Captured(lbt.Frame(index, 0.0), captured_at) for index in range(5))
        while feed.last_index != 4:
            time.sleep(0.001)
        feed.close()
        return [each.frame.index for each in iter(lambda: feed.take(0), None)]

    assert taken(time.monotonic() + 60) == [3, 4]
    assert taken(time.monotonic() - 60) == [4]
