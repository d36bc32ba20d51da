"""`tracks.csv`, and the same columns as a result's `table`."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbt_harness as lbt
from helpers import SMALL_DEMO, cli, refused, sequence, walkers, write, write_video
from lbt_harness.formats import tidy

BOX = ["left", "top", "width", "height"]


def rows_of(*sequences):
    text = b"".join(tidy.csv_chunks(sequences)).decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_it_holds_what_the_result_files_hold_with_times_and_names():
    result = lbt.run(dataset=SMALL_DEMO, detector="truth", lbt="d=2", localizer="coast", stride=2, out="out")
    saved = pandas.read_csv("out/tracks.csv")
    assert list(saved) == ["sequence", "frame", "time", "id", "class", *BOX, "score", "origin"]
    mot = np.loadtxt("out/data/street-0.txt", delimiter=",")
    assert np.array_equal(saved[["frame", "id", *BOX, "score"]], mot[:, :7])
    assert np.allclose(saved["time"], (mot[:, 0] - 1) / 25)
    names = result.record.config.sequences["street-0"].source_class_names
    assert list(saved["class"]) == [names[number] for number in mot[:, 8]]
    assert list(saved["origin"]) == [lbt.Origin(number).name.lower() for number in mot[:, 9]]
    assert set(saved["origin"]) == {"detected", "coasted"}
    pandas.testing.assert_frame_equal(pandas.DataFrame(result.table), saved)


def test_it_scores_as_the_run_did():
    for name in ("a", "=b"):
        sequence(f"data/{name}")
    result = lbt.run("data", tracker="sort", out="out")
    assert lbt.score("data", "out/tracks.csv")["sequences"] == result["sequences"]


@pytest.mark.parametrize(
    ("class_map", "names"),
    [
        ("0=person,2=car", ["person", "car"]),
        ("0=2,2=1", ["person", "car"]),
        ("0=person,2=person", ["person", "person"]),
        ("0=person,2=drop", ["person", "2"]),
    ],
)
def test_class_numbers_take_the_names_that_the_class_map_gives_them(class_map, names):
    truth = walkers(12, count=2)
    is_person = truth[:, 1] == truth[0, 1]
    truth[:, 7] = np.where(is_person, 2, 1)
    write("data/walk/gt/labels.txt", "car\nperson")
    detections = np.column_stack([truth[:, :7], np.where(is_person, 0, 2)])
    result = lbt.run(sequence("data/walk", truth, detections), class_map=class_map, tracker="kiou", out="out")
    assert list(result.table["class"][:2]) == names
    assert lbt.score("data", "out/tracks.csv")["classes"] == result["classes"]


def test_times_are_the_videos_own():
    class Still(lbt.Detector):
        def detect(self, frames):
            return [lbt.Detections.of([[5, 5, 25, 25]], classes=[7]) for _ in frames]

    write_video("clip.mp4", [np.zeros((32, 32, 3), np.uint8)] * 4, milliseconds=[0, 40, 200, 240])
    table = lbt.run("clip.mp4", detector=Still, tracker="sort:min_hits=0").table
    assert table["time"] == pytest.approx([0, 0.04, 0.2, 0.24])
    assert list(table["class"]) == ["7"] * 4


def test_sequences_follow_each_other_and_one_may_have_no_tracks():
    for name in ("a", "c"):
        sequence(f"data/{name}")
    sequence("data/b", detections=[])
    result = lbt.run("data", out="out")
    assert list(pandas.read_csv("out/tracks.csv")["sequence"].unique()) == ["a", "c"]
    assert len(pandas.DataFrame(result.table)) == len(result.tracks["a"]) + len(result.tracks["c"])
    assert list(pandas.DataFrame(lbt.run("data/b").table)) == list(tidy.HEADER)


@given(st.text(st.characters(codec="utf-8"), min_size=1) | st.sampled_from(["=1+1", " @x", "-2,3", 'a;="b"', "\t=1"]))
def test_any_name_stays_one_cell_of_text(name):
    table = lbt.Table.of([0], lbt.Tracks.of([1], [[0, 0, 1, 1]], classes=[3]))
    (row,) = rows_of(tidy.NamedTracks(name, table, np.zeros(1), {3: name}))
    assert row["sequence"] == row["class"]
    assert row["class"] in (name, f"'{name}")
    assert not row["class"].lstrip().startswith(("=", "+", "-", "@"))


def test_numbers_of_any_size_and_sign_across_chunks(monkeypatch):
    monkeypatch.setattr(tidy, "ROWS_A_CHUNK", 7)
    random = np.random.default_rng(0)
    corners = random.uniform(-1, 1, (50, 2)) * 10.0 ** random.integers(0, 6, (50, 1))
    boxes = np.hstack([corners, corners + 12.5]).round(2)
    tracks = lbt.Tracks.of(random.integers(0, 2**62, 50), boxes, random.normal(size=50).round(4))
    rows = rows_of(tidy.NamedTracks("a", lbt.Table.of(np.arange(50), tracks), np.zeros(50), {}))
    assert [int(row["id"]) for row in rows] == tracks.ids.tolist()
    assert [[float(row[side]) for side in BOX] for row in rows] == [[*box[:2], 12.5, 12.5] for box in boxes]
    assert [float(row["score"]) for row in rows] == tracks.scores.tolist()
    assert {row["class"] for row in rows} == {""}


def test_a_file_of_that_name_from_another_program_is_kept():
    sequence()
    write("out/tracks.csv", "mine")
    assert "tracks.csv exists" in refused("run", "data", "--out", "out", code=2)
    assert Path("out/tracks.csv").read_text() == "mine"
    cli("run", "data", "--out", "out", "--overwrite")
    cli("run", "data", "--out", "out")
    assert Path("out/tracks.csv").read_text().startswith("sequence,")
