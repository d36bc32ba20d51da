"""Faults that users of tracking tools report, and what happens here."""

import logging
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, as_results, build, changed, cli_json, refused, sequence, walkers, write, write_rows


def scored(truth, results, *options):
    return cli_json("score", write_rows("truth.txt", truth), write_rows("results.txt", results), *options)


def test_frames_from_zero_are_refused_until_the_offset_is_named():
    results = changed(as_results(walkers()), 0, walkers()[:, 0] - 1)
    message = refused("score", sequence(), write_rows("zero.txt", results))
    assert "zero.txt, line 1: frame 0" in message and "--first-frame 0" in message
    assert cli_json("score", sequence(), "zero.txt", "--first-frame", 0)["combined"]["HOTA"] == 100
    assert lbt.run(sequence(), out="out") and Path("out/data/walk.txt").read_text().startswith("1,1,")


def test_frames_past_the_length_give_one_line():
    message = refused("score", sequence(), write_rows("long.txt", as_results(walkers(500))))
    assert all(part in message for part in ("long.txt", "run to 500", "has 30", "seqinfo.ini"))


def test_two_files_or_two_arrays_are_enough_and_the_rate_is_asked_for_only_when_needed():
    assert scored(walkers(), as_results(walkers()))["combined"]["HOTA"] == 100
    assert lbt.score(walkers(), walkers()[:45, :6], stride=2)["combined"]["FN"] == 21
    assert "--source-fps" in refused("score", "truth.txt", "results.txt", "--fps", 5, code=2)
    assert cli_json("score", "truth.txt", "results.txt", "--fps", 5, "--source-fps", 25)["timing"]["frames"] == 6


def test_results_past_an_inferred_length_count_as_false():
    assert scored(walkers(), as_results(walkers(32)))["combined"]["FP"] == 6


def test_a_file_written_twice_is_refused_and_a_rerun_never_appends():
    twice = write_rows("twice.txt", np.tile(as_results(walkers()), (2, 1)))
    assert "twice.txt, line 91: id 1 stands twice in frame 1" in refused("score", sequence(), twice)
    texts = [lbt.run(sequence(), out="out") and Path("out/data/walk.txt").read_text() for _ in range(2)]
    assert texts[0] == texts[1]


def test_negative_ids_are_dropped_and_counted(caplog):
    results = np.vstack([as_results(walkers()), changed(as_results(walkers(2)), 1, -1)])
    assert scored(walkers(), results)["combined"]["HOTA"] == 100
    assert "dropped 6 rows" in caplog.text


@pytest.mark.parametrize("first", [0, 10**12, 2**63 + 1, 10**30])
def test_any_ids_score_alike(first):
    write("ids.txt", "".join(f"{f:.0f},{first + int(k) - 1},{x},{y},30,60\n" for f, k, x, y, *_ in walkers()))
    assert lbt.score("ids.txt", "ids.txt")["combined"]["HOTA"] == 100


def test_world_coordinates_are_no_classes():
    truth = np.column_stack([walkers()[:, :7], walkers()[:, 0] % 9, walkers()[:, 1] * 2, np.zeros(90)])
    result = scored(truth, as_results(truth))
    assert (result["combined"]["HOTA"], result["classes"]) == (100, {})


def test_scored_and_ignored_classes_are_settings():
    truth = changed(walkers(), 7, walkers()[:, 1] + 2)
    assert list(scored(truth, as_results(truth))["classes"]) == ["3", "4", "5"]
    figures = scored(truth, as_results(truth), "--dataset", "motchallenge:classes=3,distractors=4")["combined"]
    assert (figures["TP"], figures["FP"]) == (30, 30)


@pytest.mark.parametrize("name", ["own", "MOT17-02"])
@pytest.mark.parametrize(("column", "value"), [(6, -1), (6, 0.9), (7, 0), (7, -1)])
def test_odd_flags_and_classes_score_in_full(name, column, value):
    assert (
        lbt.score(sequence(name, changed(walkers(), column, value)), as_results(walkers()))["combined"]["HOTA"] == 100
    )


def test_ground_truth_with_nothing_left_is_an_error():
    assert "no ground truth is left" in refused("run", sequence(truth=changed(walkers(), 6, 0)))


@pytest.mark.parametrize(
    ("name", "label", "rules", "removed", "false"),
    [
        ("MOT17-02", 2, "MOT17", 30, 0),
        ("MOT17-02", 6, "MOT17", 0, 30),
        ("MOT20-01", 6, "MOT20", 30, 0),
        ("own", 2, "plain", 0, 0),
    ],
)
def test_distractors_follow_the_benchmark_and_are_recorded(name, label, rules, removed, false):
    truth = changed(walkers(), 7, np.where(walkers()[:, 1] == 3, label, 1))
    result = lbt.score(sequence(name, truth), truth)
    assert result["config"]["sequences"][name]["protocol"]["name"] == rules
    assert (
        result["sequences"][name]["removed"]["distractors"],
        result["combined"]["FP"],
        result["combined"]["FN"],
    ) == (removed, false, 0)


@pytest.mark.parametrize(
    "scores", [np.tile((0, 1, 0), 30), -1, np.tile((80, 95, 99), 30), np.tile((-0.4, 1.5, 3), 30) - np.arange(90) / 1e3]
)
def test_scores_that_are_no_probabilities_are_mapped_and_recorded(scores):
    folder = sequence(detections=as_detections(walkers(), scores))
    result = lbt.run(folder, tracker="kiou:min_score=0.3")
    assert result["combined"]["FN"] == 0 and result["config"]["sequences"]["walk"]["scores"] != "raw"
    raw = lbt.run(folder, tracker="sort", detector="public:scores=raw")
    assert raw.tracks["walk"].scores.max() == pytest.approx(np.max(scores), abs=1e-4)


def test_a_run_without_tracks_writes_an_empty_file_and_scores_zero():
    result = lbt.run(sequence(detections=[]), out="out")
    assert (result["combined"]["HOTA"], result["combined"]["FN"], Path("out/data/walk.txt").read_text()) == (0, 90, "")
    assert lbt.score("data", "out")["combined"] == result["combined"]


def test_empty_frames_still_step_the_tracker():
    truth = walkers(count=1)
    tracks = lbt.run(sequence(detections=as_detections(np.delete(truth, range(10, 15), 0))), tracker="sort").tracks[
        "walk"
    ]
    assert set(tracks.ids) == {1, 2} and tracks.tracks(12).boxes.shape == (0, 4)


def test_boxes_without_area_are_counted_and_nan_is_named():
    detections = np.vstack(
        [as_detections(walkers()), (3, -1, 9, 9, 5, 0, 1), (4, -1, 9, 9, -5, 9, 1), (4, -1, -50, -50, 60, 60, 1)]
    )
    result = lbt.run(sequence(detections=detections), tracker="kiou:offline=false")
    assert (result["config"]["sequences"]["walk"]["dropped"], result["combined"]["FP"]) == ({"detections": 2}, 1)
    detections[6, 3] = np.nan
    assert "det.txt, line 7: a number is NaN" in refused("run", sequence(detections=detections))


def test_hidden_files_are_no_data():
    for path in ("data/._walk", "data/walk/det/._det.txt", "data/.trash/gt/gt.txt", "data/__MACOSX/walk/gt/._gt.txt"):
        write(path, "\0\5junk")
    sequence()
    assert list(lbt.run("data")["sequences"]) == ["walk"]


def test_the_rate_achieved_is_reported_and_passed_on_with_real_times():
    seen = []

    class Spy(lbt.Tracker):
        def update(self, detections, frame):
            seen.append((frame.index, frame.time, self.context.fps, detections.boxes[0, 0]))
            return lbt.Tracks.of()

    result = lbt.run(sequence(fps="30000/1001"), tracker=Spy, fps=4, frames="3:20")
    assert result["config"]["sequences"]["walk"]["fps"] == pytest.approx(29.97003 / 7)
    assert np.allclose(seen, [(index, index / 29.97003, 29.97003 / 7, 22.5 + 2 * index) for index in (2, 9, 16)])
    assert result["combined"]["FN"] == 9


def test_a_sequence_needs_no_seqinfo(caplog):
    result = lbt.run(sequence(fps=None))
    assert result["combined"]["MOTA"] > 90 and result["config"]["sequences"]["walk"]["fps"] is None
    assert "--source-fps" in caplog.text


def test_ids_start_anew_in_each_sequence():
    sequence("data/a"), sequence("data/b")
    assert [set(table.ids) for table in lbt.run("data").tracks.values()] == [{1, 2, 3}] * 2


@pytest.mark.parametrize("name", ["lapse", "sort", "kiou", "bytetrack"])
def test_dead_tracks_are_deleted(name):
    tracker = build("tracker", name)
    for index in range(900):
        tracker.update(
            lbt.Detections.of([(900 * (index // 5), 0, 900 * (index // 5) + 30, 60)]), lbt.Frame(index, index / 30)
        )
    assert len(tracker.tracks) < 40 and tracker.tracks["id"].max() == 180


def test_a_result_records_all_that_made_it():
    result = cli_json("run", sequence(), "--tracker", "kiou:patience=9", "--smooth")
    config = result["config"]
    assert config["tracker"]["options"] == {
        "min_score": 0.4,
        "min_iou": 0.3,
        "patience": 9,
        "min_length": 3,
        "offline": True,
        "class_vote": False,
    }
    assert (config["detector"]["name"], config["offline"], sorted(config["versions"])) == (
        "public",
        ["kiou", "smooth"],
        ["lbt-harness", "trackeval"],
    )
    assert (
        result["timing"]["replayed"]
        and {"decode", "detect", "localize", "track", "score"} <= result["timing"]["seconds"].keys()
    )


def test_results_for_other_frames_give_a_warning(caplog):
    with caplog.at_level(logging.WARNING):
        scored(walkers(), changed(as_results(walkers()), 2, 900))
    assert "almost no result overlaps" in caplog.text


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("det/det.txt", "1,-1,0,0,9,9,1\n" * 10_001, "boxes in one frame is past the limit"),
        ("det/det.txt", "1,-1,1e300,0,9,9,1\n", "coordinate is past the limit"),
        ("gt/gt.txt", "99999999999,1,0,0,9,9\n", "past the limit"),
        ("seqinfo.ini", "seqLength=99999999999", "frames is past the limit"),
    ],
    ids=["boxes", "coordinate", "frame", "length"],
)
def test_limits(file, text, cause):
    write(sequence() / "seqinfo.ini", "frameRate=10")
    write(f"data/walk/{file}", text)
    assert cause in refused("run", "data")
