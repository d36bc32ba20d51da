"""Users' own footage: videos, folders of images, streams, and the rendered result."""

import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import SMALL_DEMO, as_detections, cli, sequence, walkers, write, write_video
from lbt_harness.render.mistakes import Mistakes
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source


def greys(count):
    return [np.full((48, 64, 3), 20 + number % 40 * 5, np.uint8) for number in range(count)]


def opened(path):
    return open_source(Registry(), Path(path), None)[1][0]


def numbers(images):
    return [round((image.mean() - 18) / 5) for image in images]


def seen_by_detector(source, **options):
    frames = []

    class Spy(lbt.Detector):
        needs = frozenset({"images"})

        def detect(self, due):
            frames.extend(due)
            return [lbt.Detections.of() for _ in due]

    lbt.run(source, detector=Spy, **options)
    return frames


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
def test_fractional_rates_and_chosen_frames(suffix):
    video = opened(write_video(f"clip{suffix}", greys(600), Fraction(30000, 1001)))
    assert (video.length, video.fps) == (600, pytest.approx(29.97, abs=0.01))
    assert numbers(video.images(np.array([0, 7, 433, 599]))) == [0, 7, 33, 39]


def test_variable_rates_keep_real_times():
    times = [0, 40, 80, 120, 160, 200, 1000, 1040, 1500, 2000]
    path = write_video("clip.mp4", greys(10), milliseconds=times)
    assert [frame.time for frame in seen_by_detector(path)] == pytest.approx(np.array(times) / 1000)
    assert numbers(frame.image for frame in seen_by_detector(path, fps=1.5)) == [0, 6, 8, 9]


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_rotation_is_applied_as_opencv_applies_it(rotation):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    path = write_video("phone.mp4", [image] * 3, rotation=rotation)
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    ours = next(opened(path).images([0]))
    assert ours.shape[:2] == ((48, 64) if rotation == 180 else (64, 48)) and ours[4, 4, 0] < 50
    assert np.abs(ours - capture.read()[1].astype(int)).mean() < 3


def test_a_truncated_video_gives_what_is_there_or_says_why_not(caplog):
    noise = list(np.random.default_rng(0).integers(0, 256, (80, 48, 64, 3), np.uint8))
    for name, options in (("start.mp4", {"movflags": "+faststart"}), ("end.mp4", {})):
        path = write_video(name, noise, container_options=options)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 20 < len(seen_by_detector("start.mp4")) < 60 and "cut short" in caplog.text
    assert "end.mp4 cannot be read as a video" in cli("run", "end.mp4", code=1).stderr


def test_image_folders_go_in_natural_order_and_name_a_corrupt_frame():
    write("vidéo 1/._shot1.png", "junk")
    for number, image in enumerate(greys(12)):
        cv2.imencode(".png", image)[1].tofile(f"vidéo 1/shot{number}.PNG")
    assert numbers(frame.image for frame in seen_by_detector("vidéo 1")) == list(range(12))
    write("vidéo 1/shot7.PNG", "broken")
    with pytest.raises(lbt.InputError, match=r"shot7\.PNG cannot be decoded"):
        seen_by_detector("vidéo 1")


def test_a_missing_image_does_not_shift_the_labels():
    (sequence(truth=walkers(6)) / "img1").mkdir()
    for number in (1, 2, 3, 5, 6):
        cv2.imwrite(f"data/walk/img1/{number:06d}.png", greys(7)[number])
    assert numbers(frame.image for frame in seen_by_detector("data", stride=2)) == [1, 3, 5]
    with pytest.raises(lbt.InputError, match="no image for frame 4"):
        seen_by_detector("data")


def test_an_image_past_the_limit_is_refused_before_it_is_decoded():
    write("huge/1.ppm", "P6 12000 12000 255 ")
    with pytest.raises(lbt.InputError, match="past the limit"):
        seen_by_detector("huge")


def test_a_stream_gives_what_a_run_gives():
    scene, options = (
        open_source(Registry(), None, SMALL_DEMO)[1][0],
        {"detector": "centernet", "tracker": "bytetrack", "lbt": 3},
    )
    stream = lbt.Stream(fps=25, **options)
    live, table = (
        lbt.Table.stack(enumerate(map(stream.step, scene.images(range(24))))),
        lbt.run(dataset=SMALL_DEMO, **options).tracks["street-0"],
    )
    assert len(live) > 50 and np.array_equal(live.ids, table.ids) and np.allclose(live.boxes, table.boxes, atol=0.02)
    assert set(stream.class_names.values()) == {"person", "car"}
    with pytest.raises(lbt.InputError, match="uint8"):
        stream.step(None)


def test_render_writes_h264_with_the_sources_times_and_saves_unasked():
    images = list(open_source(Registry(), None, SMALL_DEMO)[1][0].images(range(10)))
    write_video("clip.mp4", images)
    cli("run", "clip.mp4", "--detector", "centernet", "--stride", 2, "--lbt", "d=1", "--render")
    assert json.loads(Path("runs/clip/run.json").read_text())["combined"] == {}
    assert Path("runs/clip/data/clip.txt").read_text()
    with av.open("runs/clip/clip-tracks.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) * 0.08)
    assert (np.abs(frames[2].to_ndarray(format="bgr24")[:330].astype(int) - images[4][:330]) > 80).sum() > 1000


def test_rendering_beside_the_source_leaves_it_whole_and_no_stale_video():
    source = write_video("clip.mp4", greys(3)).read_bytes()
    lbt.run("clip.mp4", detector="none", render=True, out=".")
    assert Path("clip.mp4").read_bytes() == source and Path("clip-tracks.mp4").exists()
    lbt.run("clip.mp4", detector="none", tracker="sort", out=".", overwrite=True)
    assert not Path("clip-tracks.mp4").exists()


def test_marked_mistakes_add_up_to_trackevals():
    truth = walkers()
    folder = sequence(
        detections=np.vstack([as_detections(truth[np.abs(truth[:, 0] - 15) > 2]), (1, -1, 500, 0, 30, 60, 1)])
    )
    result = lbt.run(folder, tracker="sort")
    mistakes = Mistakes(opened(folder).truth(), result.tracks["walk"], np.arange(30))
    counts = np.sum([[len(boxes) for boxes in mistakes.at(index).values()] for index in range(30)], 0)
    assert counts.tolist() == [result["combined"][key] for key in ("FN", "FP", "IDSW")] == [24, 1, 3]


def test_the_demo_is_seeded_and_its_boxes_fit_what_is_drawn():
    first, second = (open_source(Registry(), None, f"demo:frames=2,seed={seed}")[1][0] for seed in (1, 2))
    image = next(first.images([1]))
    assert not np.array_equal(image, next(second.images([1])))
    assert np.array_equal(image, next(open_source(Registry(), None, "demo:frames=2,seed=1")[1][0].images([1])))
    table = first.truth().table
    person = table[
        (table.frames == 1)
        & (table.classes == 1)
        & (table.cues["visibility"] > 0.99)
        & (table.boxes[:, 0] > 9)
        & (table.boxes[:, 2] < 630)
    ]
    scene = first.scene
    scene.parts[(scene.owners == person.ids[0] - 1) & (scene.layers >= 0), 4:8] = (255, 0, 255, 0)
    y, x = np.nonzero((scene.picture(1 / 25) != image).any(2))
    assert (x.min(), y.min(), x.max() + 1, y.max() + 1) == pytest.approx(person.boxes[0], abs=1.5)
