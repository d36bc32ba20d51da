"""A study without ground truth."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, cli, cli_json, refused, sequence, walkers, write, write_video

GRID = ("--tracker", "kiou", "--localizer", "coast", "--lbt", "d=0,3", "--stride", "1,4", "--jobs", "1")


def unlabelled(folder="data/walk", seed=0):
    """Three walkers who sway, one of whom enters late."""
    truth = walkers(frames=41)
    truth[:, 2] += 6 * np.sin(truth[:, 0] / 3 + truth[:, 1] + seed)
    truth = truth[(truth[:, 1] < 3) | (truth[:, 0] > 10)]
    shutil.rmtree(sequence(folder, truth, as_detections(truth)) / "gt")


def setting(result, d, stride):
    (found,) = (each for each in result["agreement"]["settings"] if (each["d"], each["stride"]) == (d, stride))
    return found


def rows(table):
    corners, ends = np.hsplit(table.boxes, 2)
    return np.column_stack([table.frames + 1, table.ids, corners, ends - corners])


def interpolated(kept, stride):
    """Each pair of one id's rows that are a stride apart, filled in."""
    filled = list(kept)
    for start in kept:
        for end in kept[(kept[:, 1] == start[1]) & (kept[:, 0] == start[0] + stride)]:
            filled += [start + (end - start) * step / stride for step in range(1, stride)]
    return np.array(filled).round(6)


def test_agreement_is_hota_against_the_densest_run_on_every_frame_and_the_report_says_so():
    unlabelled()
    shown = cli("study", "data", *GRID, "--agreement", 70, "--out", "out").stdout
    result = json.loads(Path("out/results.json").read_text())

    densest = rows(lbt.run("data", tracker="kiou").tracks["walk"])
    thinned = rows(lbt.run("data", tracker="kiou", stride=4).tracks["walk"])
    with_lbt = rows(lbt.run("data", tracker="kiou", lbt=3, localizer="coast").tracks["walk"])

    def hota(truth, results):
        return lbt.score(truth, results, as_is=True, unlabelled="empty")["combined"]["HOTA"]

    assert setting(result, 0, 1)["agreement"] == pytest.approx(100)
    assert setting(result, 3, 1)["agreement"] == pytest.approx(hota(densest, with_lbt))
    assert setting(result, 0, 4)["agreement"] == pytest.approx(hota(densest, interpolated(thinned, 4)), abs=0.01)
    assert setting(result, 0, 4)["kept_frames_agreement"] == pytest.approx(
        hota(densest[densest[:, 0] % 4 == 1], thinned)
    )
    assert setting(result, 0, 4)["agreement"] < setting(result, 0, 4)["kept_frames_agreement"]

    agreement = result["agreement"]
    assert (agreement["cost_unit"], agreement["detector_time"]) == ("detected_frames", "unknown")
    assert [each["detected_frames"] for each in agreement["settings"]] == [41, 11, 11, 3]
    assert {each["seconds"] for each in agreement["settings"]} == {None}
    enough = [each for each in agreement["settings"] if each["agreement"] >= 70]
    assert 1 < len(enough) < 4 and agreement["cheapest"] in enough and agreement["cheapest"]["cost"] == 11 / 41

    assert shown.splitlines()[-1] == agreement["cheapest"]["command"]
    pasted = cli_json(*shlex.split(agreement["cheapest"]["command"])[1:])
    assert pasted["timing"]["frames"] * pasted["timing"]["detected_share"] == pytest.approx(11)

    assert "HOTA" not in Path("out/results.csv").read_text() and result["runs"][0]["combined"] == {}
    for text in [shown, *(Path("out", name).read_text() for name in ("results.csv", "tables.tex", "report.html"))]:
        assert "agreement" in text and "accura" not in re.sub(r"base64,\S+", "", text).lower()
    assert Path("out/figures/agreement.pdf").exists()

    # It resumes, and mends what is damaged. The detector's time changes the costs alone.
    next(Path("out/cells/agreement").iterdir()).write_text("damaged")
    again = lbt.study("out/reproduce.toml", detector_seconds=10, out="out")
    assert again.cells_run == 0 and again["agreement"]["detector_time"] == "given"
    assert [row["agreement"] for row in again.table if row["pooled"]] == [
        each["agreement"] for each in agreement["settings"]
    ]
    assert setting(again, 3, 4)["detect_seconds"] == 30
    assert setting(again, 3, 4)["cost"] == pytest.approx(3 / 41, abs=0.02)


def test_the_densest_run_is_added_and_phases_and_sequences_are_pooled_in_parallel():
    unlabelled("data/a b")
    unlabelled("data/=c", seed=1)
    result = lbt.study("data", tracker="sort:min_hits=1", stride=3, phases=2, threshold=0.5, jobs=2, out="out")
    densest, thinned = result["agreement"]["settings"]
    assert densest == result["agreement"]["densest"] and (densest["stride"], densest["frames"]) == (None, 82)
    of_sequences = [each["agreement"] for each in thinned["sequences"].values()]
    assert min(of_sequences) < thinned["agreement"] < max(of_sequences) and thinned["agreement_deviation"] > 0
    assert thinned["command"].endswith("--tracker sort:min_hits=1 --threshold 0.5 --stride 3")
    assert ",'=c," in Path("out/results.csv").read_text()


def test_dask_gives_the_same_agreement_and_the_caption_names_the_frames():
    from distributed import LocalCluster

    unlabelled()
    grid = {"tracker": "kiou", "stride": "1,4", "frames": "5:30"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **options) as cluster:
        there = lbt.study("data", **grid, scheduler=cluster.scheduler_address, out="there")
    here = lbt.study("data", **grid, jobs=1, out="here")
    assert there.cells_run == 2 and not there["failures"]
    assert setting(there, 0, 4)["agreement"] == setting(here, 0, 4)["agreement"] < 100
    assert "Frames 5 to 30." in Path("there/tables.tex").read_text()


SLOW = """
    import time
    import lbt_harness as lbt

    class Slow(lbt.Detector):
        needs = frozenset({"images"})
        fingerprint = "1"

        def detect(self, frames):
            time.sleep(0.02 * len(frames))
            return [lbt.Detections.of([[5, 5, 25, 25]]) for _ in frames]

    class Broken(lbt.Tracker):
        def update(self, detections, frame):
            raise ValueError("broken")

    @lbt.hookimpl
    def register_detectors(register):
        register("slow", Slow)

    @lbt.hookimpl
    def register_trackers(register):
        register("broken", Broken)
"""


def test_cached_detections_cost_what_they_first_took_and_a_failed_setting_is_left_out():
    write_video("my clip.mp4", [np.full((32, 32, 3), 20 * step, np.uint8) for step in range(9)])
    options = {"detector": "slow", "plugin": write("slow.py", SLOW)}
    first_took = lbt.run("my clip.mp4", tracker="kiou", **options)["timing"]["seconds"]["detect"]
    result = lbt.study("my clip.mp4", tracker=["kiou", "broken"], stride="1,4", out="out", **options)
    assert all(run["timing"]["replayed"] for run in result["runs"]) and len(result["failures"]) == 2
    densest, thinned = result["agreement"]["settings"]
    assert densest["detect_seconds"] == pytest.approx(first_took, rel=0.5) and densest["detect_seconds"] >= 0.18
    assert thinned["detect_seconds"] == pytest.approx(densest["detect_seconds"] / 3)
    assert thinned["cost"] == thinned["seconds"] / densest["seconds"]
    assert cli_json(*shlex.split(thinned["command"])[1:])["timing"]["frames"] == 3


def test_without_a_densest_run_nothing_is_recommended():
    unlabelled()
    result = lbt.study("data", tracker=["broken", "kiou"], plugin=write("slow.py", SLOW), jobs=1, out="out")
    assert result["agreement"]["cheapest"] is None and "densest run failed" in Path("out/report.html").read_text()
    with pytest.raises(lbt.InputError, match="found no track"):
        lbt.study("data", detector="none", tracker="kiou", out="empty")


def test_what_needs_ground_truth_or_is_in_doubt_is_refused():
    unlabelled()
    assert "--pr needs ground truth" in refused("study", "data", "--pr", "--out", "out", code=2)
    assert "agreement" in refused("study", "data", "--agreement", 0.8, "--out", "out", code=2)
    sequence("data/labelled")
    assert "walk has none" in refused("study", "data", "--out", "out", code=2)
    assert "--tune needs" in refused("study", "data/labelled", "--agreement", 80, "--tune", 3, "--out", "out", code=2)
    assert "--agreement" in refused("study", "data/labelled", "--detector-seconds", 1, "--out", "out", code=2)
