"""Records and their JSON: nothing is lost either way, and plugins' notes stand beside the harness's keys."""

import json
import pickle
from pathlib import Path

import pytest

import lbt_harness as lbt
from helpers import ROOT, refused, sequence
from lbt_harness.storage.results import read_run, read_saved


def noting(**notes):
    class Noting(lbt.Tracker):
        def update(self, detections, frame):
            self.context.notes.update(notes)
            return lbt.Tracks.of(range(len(detections)), detections.boxes)

    return Noting


def assert_contains(now, then):
    if isinstance(then, dict):
        for key, value in then.items():
            assert_contains(now[key], value)
    elif isinstance(then, list):
        for item, earlier in zip(now, then, strict=True):
            assert_contains(item, earlier)
    else:
        assert now == then


@pytest.mark.parametrize("name", ["run/run.json", "study/results.json"])
def test_all_that_the_first_release_saved_is_read(name):
    path = ROOT / "tests/format-1" / name
    then = json.loads(path.read_text())
    for run in then.get("runs", [then]):  # They are plain, which was stored with a `rescue` that had no effect.
        assert run["config"]["localizer"] is None
        run["config"]["lbt"]["rescue"] = False
    assert_contains(read_saved(path).to_dict(), then)


@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_run_returns_what_it_saves_and_reads_it_back(is_labelled):
    source = sequence()
    if not is_labelled:
        Path(source, "gt/gt.txt").unlink()
    result = lbt.run(source, tracker=noting(gate={"size": 3}), lbt=1, localizer="coast", frames="3:", out="out")
    assert result == json.loads(Path("out/run.json").read_text())
    assert read_run(Path("out/run.json")) == result.record
    assert bool(result["combined"]) == is_labelled


def test_a_plugins_notes_are_keys_of_the_record_and_replace_none():
    result = lbt.run(sequence(), tracker=noting(gate=0.5, frames="mine", length="mine"))
    record = result["config"]["sequences"]["walk"]
    assert (record["gate"], record["frames"], record["length"]) == (0.5, 30, 30)


def test_a_result_can_be_pickled_though_its_tracker_cannot():
    result = lbt.run(sequence(), tracker=noting())
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert len(copy.tracks["walk"]) == len(result.tracks["walk"])


def test_a_damaged_key_is_named():
    lbt.run(sequence(), tracker="sort", out="out")
    saved = json.loads(Path("out/run.json").read_text())
    saved["config"]["sequences"]["walk"]["length"] = "long"
    Path("out/run.json").write_text(json.dumps(saved))
    assert "run.json is damaged (config.sequences.walk.length" in refused("score", "data", "out")
