"""`offline=true`: gaps that are filled from both ends."""

import weakref

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import SMALL_DEMO, as_detections, sequence, walkers
from lbt_harness import Origin, Sight
from lbt_harness.pipeline.between.offline.both_ends import MOST_FRAMES
from localizers import PERFECT, Numbering, follow, scripted

OFFLINE = "d=7,offline=true"
TRACKERS = ["lapse", "sort", "kiou", "bytetrack", Numbering]


def weaving(frames=33):
    truth = walkers(frames)
    truth[:, 2] += 12 * np.sin(truth[:, 0] / 2.5)
    return truth


def test_with_coast_it_is_linear_interpolation():
    truth = weaving()
    result = lbt.run(sequence(truth=truth), tracker="lapse:box_noise=0", lbt=OFFLINE, localizer="coast")
    tracks = result.tracks["walk"]
    lefts = truth[truth[:, 1] == 1, 2]
    own = tracks[tracks.ids == 1]
    assert own.boxes[:, 0] == pytest.approx(np.interp(range(33), range(0, 33, 8), lefts[::8]), abs=0.01)
    assert own.origins.tolist() == np.where(own.frames % 8, Origin.INTERPOLATED, Origin.DETECTED).tolist()


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_localizer_finds_the_motion_that_interpolation_cuts_off(tracker):
    truth = weaving()

    def error(localizer):
        tracks = follow(localizer, sequence(truth=truth), OFFLINE, tracker)
        return np.abs(tracks.boxes[:, 0] - truth[3 * tracks.frames, 2]).mean(), len(tracks), len(set(tracks.ids))

    assert error("coast")[0] > 4
    localized, boxes, ids = error(PERFECT)
    assert localized < 1.5 and (boxes, ids) == (99, 3)


def test_drift_is_taken_out_by_the_far_detection():
    class Drifting(PERFECT):
        def anchor(self, tracks, frame):
            self.anchored_at = frame.index

        def localize(self, priors, frame):
            found = super().localize(priors, frame)
            found.boxes[:, ::2] += abs(frame.index - self.anchored_at)
            found.spreads[:] = 1
            return found

    truth = weaving(65)
    online, offline = (follow(Drifting, sequence(truth=truth), d, "lapse") for d in (7, OFFLINE))
    assert (online.boxes[:, 0] - truth[:, 2]).mean() > 2 and abs((offline.boxes[:, 0] - truth[:, 2]).mean()) < 1


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_new_object_is_followed_back_to_where_it_entered_and_an_old_one_to_where_it_left(tracker):
    truth = walkers(49)
    truth = truth[(truth[:, 1] < 3) | ((truth[:, 0] >= 11) & (truth[:, 0] <= 36))]

    def absent(found, frame):
        if not 10 <= frame.index <= 35:
            found.sights[found.ids == found.ids.max()] = Sight.GONE if len(found) == 3 else Sight.VISIBLE

    tracks = follow(scripted(absent), sequence(truth=truth), OFFLINE, tracker)
    third = tracks[tracks.boxes[:, 1] > 200]
    assert third.frames.tolist() == list(range(10, 36)) and len(set(third.ids)) == 1
    assert third.boxes[:, 0] == pytest.approx(truth[truth[:, 1] == 3, 2], abs=1)


class Forgetful(lbt.FollowingTracker):
    """It numbers detections by their rows, and from frame 17 on gives the ids that `later` makes of those."""

    later = staticmethod(lambda ids: ids + 10)

    def update(self, detections, frame):
        ids = np.arange(1, len(detections) + 1)
        self.ids = self.later(ids) if frame.index >= 16 else ids
        return lbt.Tracks.of(self.ids, detections.boxes)

    def last_association(self, detections):
        return lbt.Association.of(self.ids, range(len(detections)))

    def follow(self, followed, frame):
        return followed


class Exchanging(Forgetful):
    later = staticmethod(lambda ids: ids[::-1])


@pytest.mark.parametrize("tracker", [Forgetful, Exchanging])
def test_the_two_passes_mend_a_broken_or_an_exchanged_identity(tracker):
    def ids_of_top_row(localizer):
        tracks = follow(localizer, sequence(truth=walkers(33)), OFFLINE, tracker)
        return set(tracks.ids[tracks.boxes[:, 1] < 15]), len(tracks)

    assert ids_of_top_row(PERFECT) == ({1}, 99)
    assert len(ids_of_top_row(scripted(lambda found, _: found.confidences.fill(0.2)))[0]) == 2


def test_a_track_that_jumps_to_another_object_stays_on_its_detections():
    unsure = scripted(lambda found, _: found.confidences.fill(0.2))
    tracks = follow(unsure, sequence(truth=walkers(41)), OFFLINE, Exchanging)
    own = tracks[(tracks.ids == 1) & ((tracks.frames <= 8) | (tracks.frames >= 16))]
    assert own.boxes[:, 1] == pytest.approx(np.where(own.frames <= 8, 10.25, 210.25), abs=2)


@pytest.mark.parametrize("localizer", ["coast", PERFECT])
@pytest.mark.parametrize(("missed_for", "is_filled"), [(16, True), (40, False)])
def test_a_track_is_filled_in_where_it_was_missed_for_a_short_time(localizer, missed_for, is_filled):
    truth = walkers(81)
    is_missed = (truth[:, 1] == 3) & (truth[:, 0] > 20) & (truth[:, 0] <= 20 + missed_for)
    folder = sequence(truth=truth, detections=as_detections(truth[~is_missed]))
    tracks = follow(localizer, folder, "d=7,offline=true,rescue=false", Numbering)
    assert (len(tracks.tracks(20 + missed_for // 2)) == 3) == is_filled


def test_tracks_that_lie_on_no_detection_are_kept():
    class Elsewhere(lbt.Tracker):
        def update(self, detections, frame):
            return lbt.Tracks.of([5], [(500 + frame.index, 500, 540 + frame.index, 580)])

    tracks = follow(PERFECT, sequence(truth=walkers(33)), OFFLINE, Elsewhere)
    assert set(tracks.ids) == {5} and tracks.boxes[:, 0] == pytest.approx(500 + np.arange(33), abs=0.1)


@pytest.mark.parametrize("localizer", ["coast", PERFECT])
@pytest.mark.parametrize(("frames", "d"), [(1, 7), (5, 7), (30, 0), (30, "auto"), (30, 1)])
def test_short_sequences_and_any_period(localizer, frames, d):
    tracks = follow(localizer, sequence(truth=walkers(frames)), f"d={d},offline=true")
    assert len(tracks) == 3 * frames and tracks.repeated() is None


@pytest.mark.parametrize("localizer", ["coast", PERFECT])
def test_no_detections_give_no_tracks(localizer):
    result = lbt.run(sequence(), threshold=0.95, lbt=OFFLINE, localizer=localizer)
    assert len(result.tracks["walk"]) == 0


@pytest.mark.parametrize("d", [7, 99])
def test_frames_are_decoded_once_and_few_are_held(d):
    decoded, alive, most = [], [], []

    class Long(lbt.Sequence):
        name, length, fps, has_images = "long", 300, 25.0, True

        def images(self, indices):
            for index in indices:
                image = np.zeros((90, 160, 3), np.uint8)
                decoded.append(index)
                alive.append(weakref.ref(image))
                most.append(sum(each() is not None for each in alive))
                yield image

        def truth(self):
            return lbt.Truth(lbt.Table.stack((k, lbt.Tracks.of([1], [(10, 10, 40, 60)])) for k in range(300)))

    dataset = type("Longs", (lbt.Dataset,), {"sequences": lambda self, source: [Long()]})
    localizer = scripted(lambda found, frame: None, needs=frozenset({"images"}))
    result = lbt.run(dataset=dataset, detector="truth", lbt=f"d={d},offline=true", localizer=localizer)
    assert decoded == list(range(300)) and len(result.tracks["long"]) == 300
    assert max(most) <= min(d, MOST_FRAMES) + 14  # The reader holds some more.


@pytest.mark.parametrize("localizer", ["siamese", "flow", "crop"])
def test_real_localizers_do_better_offline_than_online(localizer):
    def hota(options):
        return lbt.run(dataset=SMALL_DEMO, detector="truth", lbt=options, localizer=localizer)["combined"]["HOTA"]

    assert hota(OFFLINE) > hota("d=7") + 2
