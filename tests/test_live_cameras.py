"""Live runs on cameras: real servers on 127.0.0.1, and a stand-in for one that is plugged in."""

import json
import signal
import socket
import subprocess
import threading
import time
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbt_harness as lbt
from cameras import BOXES, FPS, SIZE, Camera, bright, picture, wait_for_rows, wait_until
from helpers import HARNESS, cli, files, refused, sequence, write, write_rows, write_video
from lbt_harness.live import urls
from lbt_harness.live.connection import CaptureClock
from lbt_harness.live.network import Network
from lbt_harness.setup.address import Address, without_secrets

QUICK = {"live": True, "tracker": "bytetrack", "localizer": "coast"}
LOGIN = "admin:hunter%2F2"
both_protocols = pytest.mark.parametrize("scheme", ["http", "rtsp"])


def stop():
    signal.raise_signal(signal.SIGINT)


def acting(*actions):
    """A detector that does one of `actions` after every few frames that it is given."""
    calls = []

    def detector(image):
        calls.append(image.shape)
        turn, rest = divmod(len(calls), 10)
        if rest == 0 and turn <= len(actions):
            actions[turn - 1]()
        return bright(image)

    detector.shapes = calls
    return detector


@both_protocols
def test_ids_and_coordinates_outlast_a_dropped_and_a_silent_connection(scheme, monkeypatch):
    monkeypatch.setattr(urls, "TIMEOUT", 2.0)

    def drop():
        camera.refusals = 2
        camera.drop()

    with Camera(scheme, LOGIN, sizes=[SIZE, (640, 360)]) as camera:
        detector = acting(drop, camera.fall_silent, lambda: None, stop)
        result = lbt.run(camera.url(), live=True, detector=detector, out="run")
    record = result["config"]["sequences"]["127.0.0.1"]
    assert len(camera.sessions) >= 3 and f"the connection was lost {len(camera.sessions) - 1} times" in record["notes"]
    assert "frames of 640x360 are scaled to the first one's 320x240" in record["notes"]
    assert set(detector.shapes) == {(240, 320, 3)}

    rows = pandas.read_csv("run/tracks.csv")
    assert rows["id"].nunique() == record["tracks"] == 2
    last = rows[rows["frame"] == rows["frame"].max()].sort_values("left")
    assert np.allclose(last[["left", "top"]], BOXES[:, :2], atol=5)
    assert np.diff(rows["time"].unique()).max() >= 2  # The silence shows in the times.


def test_a_moving_object_keeps_its_id_across_an_outage():
    """At stated times, as a camera's frames come after an outage of 3 s."""
    stream = lbt.Stream(FPS, detector=bright, lbt="d=0,delay=2")
    ids = set()
    for number in [*range(50), *range(50 + 3 * FPS, 60 + 3 * FPS)]:
        image = np.full((240, 640, 3), 40, np.uint8)
        image[60:160, 20 + 2 * number : 60 + 2 * number] = 230
        tracks = stream.step(image, number / FPS)
        ids.update(tracks.ids.tolist())
    assert len(ids) == 1 and np.allclose(tracks.boxes, [[20 + 2 * number, 60, 60 + 2 * number, 160]], atol=5)


def test_frames_are_timed_by_capture_and_dropped_while_the_caller_is_busy():
    with Camera("rtsp") as camera:
        frames = []
        for frame, _ in islice(lbt.Stream(detector=bright, **QUICK).watch(camera.url()), 5):
            frames.append(frame)
            time.sleep(0.3)
    steps = np.diff([frame.index for frame in frames])
    assert steps.sum() > len(steps)
    assert np.median(np.diff([frame.time for frame in frames]) / steps) == pytest.approx(1 / FPS, rel=0.25)


def test_pictures_that_wait_for_the_decoder_are_skipped_up_to_a_key_frame():
    with Camera("rtsp") as camera:
        connection = Network(camera.url(), threading.Event())
        wait_until(lambda: connection._packets.last_keyframe >= 30)
        pictures = connection.pictures()
        skipped, first = next((count, each) for count, each in enumerate(pictures) if each.image is not None)
        connection.close()
    assert skipped >= 30 and np.abs(first.image.astype(int) - picture()).mean() < 3


def test_the_capture_clock_keeps_the_spacing_of_a_burst_and_follows_a_clock_that_starts_over():
    clock = CaptureClock()
    stamps_and_arrivals = [(7.0, 100.0), (7.1, 100.1), (7.2, 100.5), (7.3, 100.5), (7.4, 100.5), (0.0, 100.6)]
    captured = [clock.captured(*each) for each in stamps_and_arrivals]
    assert captured == pytest.approx([100, 100.1, 100.2, 100.3, 100.4, 100.6], abs=1e-3)
    assert clock.captured(None, 101) == 101


def test_a_camera_is_rendered_as_it_runs_and_its_run_is_not_replaced():
    with Camera("http") as camera:
        options = {"detector": bright, "frames": ":41", "stride": 2, "render": True, "out": "run", **QUICK}
        result = lbt.run(camera.url(), **options)
        before = files("run")
        with pytest.raises(lbt.UsageError, match="cannot be repeated"):
            lbt.run(camera.url(), **options)
    assert files("run") == before
    assert sorted(result["files"]) == ["127.0.0.1-tracks.mp4", "data/127.0.0.1.txt", "run.json", "tracks.csv"]
    assert result["timing"]["frames"] + result["timing"]["dropped"] == 21
    assert set(result.table["frame"] % 2) == {1}
    with av.open("run/127.0.0.1-tracks.mp4") as video:
        images = [frame.to_ndarray(format="bgr24").astype(int) for frame in video.decode(video=0)]
    assert 0 < len(images) <= result["timing"]["frames"]
    assert np.ptp(images[-1], axis=2).max() > 80  # The scene is grey, and boxes are coloured.


def test_a_video_on_a_web_server_is_played_once_from_its_beginning():
    write_video("clip.mp4", [picture()] * 30, container_options={"movflags": "+faststart"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=".")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        result = lbt.run(f"http://127.0.0.1:{server.server_port}/clip.mp4", detector=bright, **QUICK)
        server.shutdown()
    assert result["timing"]["frames"] + result["timing"]["dropped"] == 30
    assert result.table["frame"].max() == 30


class Plugged:
    """As `cv2.VideoCapture`, for a camera that comes loose after every 30 pictures."""

    def __init__(self, number):
        self.is_there = number == 1
        self.left = 30

    def isOpened(self):
        return self.is_there

    def get(self, what):
        return 50 if what == cv2.CAP_PROP_FPS else -1

    def read(self):
        time.sleep(1 / 50)
        self.left -= 1
        return (True, picture()) if self.left >= 0 else (False, None)

    def release(self):
        pass


def test_a_camera_by_its_number(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Plugged)
    result = lbt.run(1, detector=bright, frames=":70", **QUICK)
    record = result["config"]["sequences"]["camera-1"]
    assert (record["frames"], record["fps"], record["tracks"]) == (70, 50, 2)
    assert "the connection was lost" in record["notes"][0]
    assert refused("run", 2, "--live") == "Error: cannot read camera 2: there is no such camera, or it is in use"
    assert Address.of("/dev/video1").number == 1
    Path("1").mkdir()
    assert Address.of("1") is None


@both_protocols
def test_a_first_connection_that_fails_is_one_line_without_the_password(scheme, capfd):
    with Camera(scheme, LOGIN) as camera, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        causes = {
            camera.url("admin:hunter3"): "refuses the user name or the password",
            f"{scheme}://{LOGIN}@127.0.0.1:{deaf.getsockname()[1]}/?token=hunter2": "Connection refused",
        }
        if scheme == "http":
            causes[camera.url(rest="/missing?pwd=hunter2")] = "404"
            causes[camera.url(rest="/page")] = "no video"
        av.logging.set_level(av.logging.DEBUG)
        for url, cause in causes.items():
            line = refused("run", url, "--live")
            assert cause in line and "127.0.0.1" in line
            with pytest.raises(lbt.HarnessError) as caught:
                lbt.run(url, live=True)
            assert "hunter" not in line + "".join(traceback.format_exception(caught.value))
    assert "hunter" not in "".join(capfd.readouterr())
    assert not Path("runs").exists()


def test_a_server_that_never_answers(monkeypatch):
    monkeypatch.setattr(urls, "TIMEOUT", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "sent nothing" in refused("run", f"http://127.0.0.1:{mute.getsockname()[1]}/", "--live")


@pytest.mark.parametrize(
    "words",
    [
        "run URL",
        "run clip.mp4 URL",
        "study URL --out s",
        "tune URL --out t",
        "score URL run",
        "score data URL",
        "inspect URL --out p.html",
        "run --live --out URL",
        "run --live --tracker URL",
        "run --live --plugin URL",
        "run --live --lbt=URL",
        "plugins URL",
    ],
)
def test_a_url_in_the_wrong_place_is_not_quoted_whole(words):
    sequence()
    with Camera("rtsp", LOGIN) as camera:
        output = cli(*words.replace("URL", camera.url()).split(), code=2).output
    assert "rtsp://***@127.0.0.1" in output and "hunter" not in output and not camera.sessions
    assert not list(Path().glob("rtsp*"))


@pytest.mark.parametrize(
    "words",
    [
        "admin:hunter2@127.0.0.1/main",
        "rtsp//admin:hunter2@127.0.0.1/main",
        "rtsp:admin:hunter2@127.0.0.1/main",
        "127.0.0.1/video?pwd=hunter2",
        "rtsp://admin:hunter2",  # What a shell leaves of a password with ; or & in it.
        "rtsp://admin:my hunter2 hunter3@127.0.0.1/main",
    ],
)
def test_a_mistyped_url_is_not_quoted_whole(words):
    output = cli("run", *words.split(), "--live", code=2).output
    assert "URL" in output and "hunter" not in output


@pytest.mark.parametrize("password", ["554/hunter", "#hunter", "a@127.0.0.1?hunter"])
def test_no_part_of_a_password_is_taken_for_the_host(password):
    with pytest.raises(lbt.UsageError, match="%2F %3F %23"):
        Address.of(f"rtsp://admin:{password}@127.0.0.1/main")


@both_protocols
def test_other_odd_characters_of_a_password_need_no_escape(scheme):
    with Camera(scheme, "admin:a@b:c%z d+[é]") as camera:
        assert next(lbt.Stream(detector=bright, **QUICK).watch(camera.url()))[0].image.shape == (240, 320, 3)


@given(st.text("aZ9@:/?#&=%;! ", max_size=4), st.text("aZ9@:/?#&=%;! ", max_size=4))
def test_no_part_of_a_password_is_shown_whatever_it_holds(between, after):
    secret = f"xx{between}yy{after}"
    for url in (
        f"rtsp://admin:{secret}@127.0.0.1:554/main",
        f"http://127.0.0.1/video?user=a@b&pwd={secret}",
        f"rtsp://127.0.0.1/user=admin_password={secret}_channel=1",
    ):
        try:
            address = Address.of(url)
            shown = f"{address} {address!r} {address.name}"
        except lbt.UsageError as error:
            shown = str(error)
        shown += without_secrets(url)
        assert "xx" not in shown and "yy" not in shown


def test_the_command_on_a_camera_leaves_a_whole_result_and_no_password():
    plugin = """
        import lbt_harness as lbt

        class Fixed(lbt.Detector):
            def detect(self, frames):
                return [lbt.Detections.of([[40, 60, 90, 160]])]

        @lbt.hookimpl
        def register_detectors(register):
            register("fixed", Fixed)
    """
    tracks = Path("runs/127.0.0.1/tracks.csv")
    with Camera("rtsp", LOGIN) as camera:
        words = ["run", camera.url(rest="/video?key=hunter2"), "--live", "--render", "--localizer", "coast", "--debug"]
        words += ["--plugin", write("fixed.py", plugin), "--detector", "fixed", "--json"]
        with subprocess.Popen([*HARNESS, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
            try:
                wait_for_rows(tracks, 20, running)
                camera.refusals = 1_000_000
                camera.drop()
                wait_until(lambda: camera.refusals < 1_000_000)
            finally:
                running.terminate()
            printed, messages = running.communicate()
    assert running.returncode == 0 and b"Lost rtsp://***@127.0.0.1" in messages
    saved = files("runs")
    assert len(saved) == 4
    assert b"hunter" not in b"".join([printed, messages, *saved.values(), *map(bytes, saved)])

    frames = json.loads(printed)["config"]["sequences"]["127.0.0.1"]["frames"]
    write_rows("gt.txt", [(frame, 1, 40, 60, 50, 100, 1, 1, 1) for frame in range(1, frames + 1)])
    figures = lbt.score("gt.txt", tracks.parent)["combined"]
    assert (figures["FP"], figures["FN"]) == (0, frames - len(pandas.read_csv(tracks)))
    cli("inspect", tracks.parent, "--ground-truth", "gt.txt", "--out", "page.html")
