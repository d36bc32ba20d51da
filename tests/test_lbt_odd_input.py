"""LBT on input that is odd but allowed."""

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, refused, sequence, walkers
from lbt_harness.kit.boxes import to_centres
from lbt_harness.pipeline.between.offline import smoothing
from localizers import PERFECT, Numbering, follow, scripted

OFFLINE = "d=7,offline=true"


@pytest.mark.parametrize("d", [7, OFFLINE, "d=7,delay=3"])
@pytest.mark.parametrize("spreads", [(1e-9, 1e-9), (1e-9, 1e9), (0.3, np.inf)])
def test_a_localizer_may_state_any_positive_spread(spreads, d):
    localizer = scripted(lambda found, frame: found.spreads.fill(spreads[frame.index % 2]))
    truth = walkers(33)
    tracks = follow(localizer, sequence(truth=truth), d)
    assert set(tracks.ids) == {1, 2, 3}
    settled = tracks[tracks.frames >= 12]  # The second detection has told the velocity.
    assert settled.boxes[:, 0] == pytest.approx(truth[3 * settled.frames, 2], abs=3)


@pytest.mark.parametrize("d", [1, 3])
def test_offline_tracks_under_a_stride_are_those_of_a_thinned_copy(d):
    truth = walkers(100)
    truth = truth[(truth[:, 1] < 3) | ((truth[:, 0] > 25) & (truth[:, 0] < 75))]
    thinned = truth[truth[:, 0] % 5 == 1]
    thinned[:, 0] = thinned[:, 0] // 5 + 1
    options = {"lbt": f"d={d},offline=true,rescue=false", "localizer": scripted(lambda found, _: found.sights.fill(1))}
    strided = lbt.run(sequence("full/walk", truth, fps=50), stride=5, **options).tracks["walk"]
    copy = lbt.run(sequence("thin/walk", thinned, fps=10), **options).tracks["walk"]
    assert strided.frames.tolist() == (5 * copy.frames).tolist()
    assert strided.boxes == pytest.approx(copy.boxes, abs=0.02)


@pytest.mark.parametrize("localizer", ["coast", PERFECT])
@pytest.mark.parametrize("d", ["d=1", "d=1,offline=true", "d=1,delay=1"])
def test_frames_may_share_a_time(localizer, d):
    class Stuttering(lbt.Sequence):
        name, length, fps = "stuttering", 25, 10.0

        def times(self):
            return np.arange(25) // 5 / 2

        def truth(self):
            return lbt.Truth(lbt.Table.stack((k, lbt.Tracks.of([1], [(10, 10, 40, 60)])) for k in range(25)))

    dataset = type("Stutterings", (lbt.Dataset,), {"sequences": lambda self, source: [Stuttering()]})
    tracks = lbt.run(dataset=dataset, detector="truth", lbt=d, localizer=localizer).tracks["stuttering"]
    assert tracks.frames[-24:].tolist() == list(range(1, 25))
    assert np.abs(tracks.boxes - (10, 10, 40, 60)).max() < 0.1


def test_a_track_that_strays_onto_a_false_detection_in_a_gap_keeps_its_own_detection():
    class Straying(lbt.Tracker):
        def update(self, detections, frame):
            return lbt.Tracks.of([1], detections.boxes[[-1 if frame.index == 10 else 0]])

    truth = walkers(33, 1)
    false_detection = [(9, -1, 400, 400, 30, 60, 0.8)]
    folder = sequence(truth=truth, detections=np.vstack([as_detections(truth), false_detection]))

    def stay(found, frame):
        found.boxes[1:] = (400, 400, 430, 460)

    tracks = follow(scripted(stay), folder, OFFLINE, Straying)
    assert tracks.boxes[:, :2] == pytest.approx(truth[:, 2:4], abs=1)


@pytest.mark.parametrize("d", [OFFLINE, "d=7,delay=12"])
def test_an_external_program_is_not_scored_as_if_it_ran_offline_or_late(d):
    words = ("--tracker", "command:args=cp {detections} {output}", "--localizer", "coast", "--lbt", d)
    assert "only after the last frame" in refused("run", sequence(), *words, code=2)


def test_between_detections_a_displacement_leads_to_the_frame_before():
    given = {}

    class Noting(Numbering):
        needs = frozenset({"displacement"})

        def update(self, detections, frame):
            given[frame.index] = to_centres(detections.boxes)[:, :2], detections.cues["displacement"]
            return super().update(detections, frame)

    np.savez(sequence() / "det/det.npz", displacement=np.tile((-2.0, 0), (90, 1)))
    follow(PERFECT, "data/walk", 7, Noting)
    for index in range(9, 16):
        centres, displacements = given[index]
        assert centres + displacements == pytest.approx(given[index - 1][0])


@pytest.mark.parametrize(("d", "frames"), [(1, 900), (199, 450)])
def test_a_long_track_is_smoothed_in_windows_as_it_would_be_whole(d, frames, monkeypatch):
    truth = walkers(frames, 2)
    truth[:, 2] += 12 * np.sin(truth[:, 0] / 5)
    folder = sequence(truth=truth)
    whole = follow(PERFECT, folder, f"d={d},offline=true")
    monkeypatch.setattr(smoothing, "WINDOW", 150)
    assert follow(PERFECT, folder, f"d={d},offline=true").boxes == pytest.approx(whole.boxes, abs=0.02)
