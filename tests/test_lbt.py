"""What happens between detections."""

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import SMALL_DEMO, as_detections, build, sequence, walkers, write
from lbt_harness import Origin, Sight
from lbt_harness.kit.boxes import paired_iou
from lbt_harness.kit.tensors import TorchEngine
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source
from localizers import PERFECT, follow, scripted


@pytest.mark.parametrize("tracker", ["lapse", "sort", "kiou", "bytetrack"])
def test_a_skipped_frame_is_no_miss_and_each_box_says_where_it_came_from(tracker):
    for localizer, origin in (("coast", Origin.COASTED), (PERFECT, Origin.LOCALIZED)):
        tracks = follow(localizer, d=3, tracker=tracker)
        assert (len(tracks), set(tracks.ids)) == (90, {1, 2, 3})
        assert tracks.origins.tolist() == np.where(tracks.frames % 4, origin, Origin.DETECTED).tolist()


@pytest.mark.parametrize("tracker", ["sort", "bytetrack"])
def test_a_localized_track_is_tentative_for_as_long_as_in_a_plain_run(tracker):
    truth = walkers()
    folder = sequence(truth=truth[(truth[:, 1] < 3) | (truth[:, 0] > 8)])
    plain, skipping = follow("coast", folder, 0, tracker), follow(PERFECT, folder, 7, tracker)
    assert skipping.frames[skipping.ids == 3].min() == plain.frames[plain.ids == 3].min() > 8


@pytest.mark.parametrize("d", [7, "d=7,offline=true", "d=7,delay=3"])
@pytest.mark.parametrize("tracker", ["sort", "bytetrack", "lapse:tentative_time=0.5"])
def test_coasting_confirms_nothing(tracker, d):
    false_detection = [(17, -1, 400, 400, 30, 60, 0.8)]
    folder = sequence(detections=np.vstack([as_detections(walkers()), false_detection]))
    for tracks in (follow("coast", folder, 0, tracker), follow("coast", folder, d, tracker)):
        assert len(set(tracks.ids)) == 3 and tracks.boxes[:, 0].max() < 100


def test_a_localization_counts_by_its_spread():
    def error(spread):
        def mislead(found, frame):
            if frame.index > 24:
                found.boxes, found.spreads[:] = found.boxes + (8, 0, 8, 0), spread

        return follow(scripted(mislead)).tracks(29).boxes[0, 0] - 80.5

    assert error(0.3) > 6 and error(0.3) > error(5) > error(50) and abs(error(500)) < 0.5


def test_a_hidden_object_coasts_and_a_gone_one_is_dropped():
    def lose(found, frame):
        if 17 < frame.index < 24:
            found.boxes, found.sights[:2], found.confidences[:2] = found.boxes + 99, (Sight.HIDDEN, Sight.GONE), 0.1

    shown = follow(scripted(lose)).tracks(22)
    assert shown.ids.tolist() == [1, 3] and shown.origins[0] == Origin.COASTED
    assert shown.boxes[0, 0] == pytest.approx(66.5, abs=1.5)


def test_what_leaves_the_image_is_no_longer_reported():
    write(sequence() / "seqinfo.ini", "frameRate=10\nimWidth=70\nimHeight=400")
    tracks = follow(PERFECT, "data", d=15)
    assert len(tracks.tracks(17)) == 3 and len(tracks.tracks(29)) == 0


def test_two_tracks_never_settle_on_one_object():
    def merge(found, frame):
        found.boxes[1] = found.boxes[0]

    shown = follow(scripted(merge)).tracks(22)
    assert shown.origins.tolist() == [Origin.LOCALIZED, Origin.COASTED, Origin.LOCALIZED]
    assert shown.boxes[1, 1] == pytest.approx(110.25, abs=1)


def test_a_sure_localization_stands_in_for_a_missing_detection():
    truth = walkers()
    folder = sequence(detections=as_detections(truth[(truth[:, 0] != 13) | (truth[:, 1] != 2)]))
    rescued = follow(PERFECT, folder, 3)
    assert len(rescued) == 90 and rescued.tracks(12).origins.tolist() == [
        Origin.DETECTED,
        Origin.LOCALIZED,
        Origin.DETECTED,
    ]
    assert len(follow(PERFECT, folder, "d=3,rescue=false")) == 86


def test_auto_detects_sooner_when_unsure_or_when_objects_keep_entering():
    def share(truth, localizer):
        return lbt.run(sequence(truth=truth, fps=25), lbt="d=auto", localizer=localizer)["timing"]["detected_share"]

    calm, busy = walkers(150, 3), walkers(150, 60)
    busy = busy[np.abs(busy[:, 0] - 2.5 * busy[:, 1]) < 10]
    assert 1.5 * share(calm, PERFECT) < min(
        share(calm, scripted(lambda found, _: found.confidences.fill(0.3))), share(busy, PERFECT)
    )


@pytest.mark.parametrize("fps", [1, 2, 3, 25])
def test_auto_detects_at_least_once_a_second(fps):
    tracks = follow(PERFECT, sequence(truth=walkers(100), fps=fps), "d=auto")
    detected = np.unique(tracks.frames[tracks.origins == Origin.DETECTED])
    assert np.diff(detected).max() <= fps


def test_only_the_frames_that_a_plugin_needs_are_decoded(monkeypatch):
    decoded, kind = [], type(open_source(Registry(), None, SMALL_DEMO)[1][0])
    images = kind.images
    monkeypatch.setattr(kind, "images", lambda self, indices: decoded.extend(indices) or images(self, indices))
    lbt.run(dataset=SMALL_DEMO, detector="truth")
    assert decoded == []
    lbt.run(dataset=SMALL_DEMO, lbt=3, localizer="coast", stride=2)
    assert decoded == [0, 8, 16]


@pytest.mark.parametrize("localizer", ["siamese", "flow", "crop", "crop:select=distance"])
def test_localizers_beat_coasting(localizer):
    def hota(name):
        return lbt.run(
            dataset="demo:frames=24,fps=10,seed=3", detector="truth", tracker="bytetrack", lbt=7, localizer=name
        )["combined"]["HOTA"]

    assert hota(localizer) > hota("coast") + 10


def two_frames():
    scene = open_source(Registry(), None, SMALL_DEMO)[1][0]
    first, second = (lbt.Frame(k, k / 25, image) for k, image in zip((0, 4), scene.images([0, 4]), strict=True))
    table = scene.truth().table
    rows = table[
        (table.frames == 0) & (table.cues["visibility"] > 0.9) & (table.boxes[:, 0] > 20) & (table.boxes[:, 2] < 600)
    ]
    return first, second, rows.tracks(0), table[np.isin(table.ids, rows.ids)].tracks(4)


def test_siamese_finds_objects_tells_when_they_are_not_there_and_is_the_same_in_torch(monkeypatch):
    first, second, before, after = two_frames()

    def localize(frame):
        localizer = build("localizer", "siamese", device="cpu")
        localizer.anchor(before, first)
        return localizer.localize(before, frame)

    found = localize(second)
    assert (found.sights == Sight.VISIBLE).all() and paired_iou(found.boxes, after.boxes).mean() > 0.8
    assert (localize(lbt.Frame(4, 0.16, np.full_like(second.image, 60))).sights != Sight.VISIBLE).all()
    monkeypatch.setattr("lbt_plugins.localizers.siamese.localizer.engine_for", lambda *_, **__: TorchEngine("cpu"))
    assert np.allclose(localize(second).boxes, found.boxes, atol=0.01)


@pytest.mark.parametrize(("metric", "expected"), [("iou", (109, 100, 149, 200)), ("distance", (115, 145, 125, 155))])
def test_crop_follows_the_papers_equations(metric, expected):
    class Two(lbt.Detector):
        needs = frozenset({"images"})

        def detect(self, frames):
            assert frames[0].image.shape == (60, 60, 3)
            assert frames[0].image[30, [0, -1], 0] == pytest.approx((60.5, 178.5), abs=1)  # 120 pixels, about x = 120.
            return [lbt.Detections.of([(24.5, 5, 44.5, 55), (27.5, 27.5, 32.5, 32.5)], [0.9, 0.88])]

    registry = Registry()
    registry._add("detector", "tests", "0", "two", Two)
    localizer = registry.choose("localizer", "crop:detector=two,C=60").build(
        lbt.Context(metric=metric, registry=registry)
    )
    image = np.broadcast_to(np.arange(250, dtype=np.uint8)[:, None], (300, 250, 3)).copy()
    assert localizer.localize(lbt.Tracks.of([1], [(100, 100, 140, 200)]), lbt.Frame(1, 0, image)).boxes[
        0
    ] == pytest.approx(expected)
