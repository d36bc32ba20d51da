"""What the first release stored still opens. The files in format-1/ were written by it, from generated data."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import ROOT, SMALL_DEMO, build


@pytest.fixture(autouse=True)
def stored():
    """A copy, with the path of the data put right."""
    shutil.copytree(ROOT / "tests/format-1", ".", dirs_exist_ok=True)
    here = json.dumps(str(Path("data").resolve()))
    for path in map(Path, ("run/run.json", "study/results.json", "study/reproduce.toml")):
        path.write_text(path.read_text().replace('"/example/data"', here))


def saved(path):
    return json.loads(Path(path).read_text())


def assert_same_figures(now, then):
    assert {key: now["combined"][key] for key in then["combined"]} == pytest.approx(then["combined"])
    assert now["classes"].keys() == then["classes"].keys() == {"person", "cart"}
    for name, figures in then["classes"].items():
        assert {key: now["classes"][name][key] for key in figures} == pytest.approx(figures)


def test_a_run_scores_as_it_did_and_its_command_can_be_repeated():
    then = saved("run/run.json")
    assert_same_figures(lbt.score("data", "run"), then)
    assert_same_figures(lbt.run("data", tracker="sort", fps=5, out="run"), then)


def test_a_run_and_a_study_export_all_their_tracks():
    lbt.export("run", out="run.zip")
    lbt.export("study", out="study.zip")
    with zipfile.ZipFile("run.zip") as run, zipfile.ZipFile("study.zip") as study:
        assert len(study.namelist()) == 4
        for name in ("lane.txt", "yard.txt"):
            rows = np.loadtxt(f"run/data/{name}", delimiter=",")[:, :7]
            assert np.allclose(np.loadtxt(run.open(name), delimiter=",")[:, :7], rows)
            assert study.read(f"fps=5.0/{name}") == run.read(name)


def test_a_study_goes_on_in_its_folder_and_loses_no_cell():
    then, cells = saved("study/results.json"), set(Path("study/cells").glob("*.safetensors"))
    now = lbt.study("study/reproduce.toml", out="study", jobs=1)
    for run, earlier in zip(now["runs"], then["runs"], strict=True):
        assert_same_figures(run, earlier)
    assert cells <= set(Path("study/cells").iterdir())


def test_weights_localize_as_they_did_and_can_be_trained_on():
    model = "siamese:weights=siamese.safetensors"
    picture = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    objects = lbt.Tracks.of([1, 2], [(60, 50, 100, 130), (180, 90, 260, 150)])
    localizer = build("localizer", model, device="cpu")
    localizer.anchor(objects, lbt.Frame(0, 0.0, picture))
    found = localizer.localize(objects, lbt.Frame(1, 0.04, np.roll(picture, (3, 6), (0, 1))))
    as_released = np.array([(65.94, 53.29, 105.66, 132.74), (185.5, 93.09, 265.73, 152.76)])
    assert found.boxes == pytest.approx(as_released, abs=0.02)
    result = lbt.run(dataset=SMALL_DEMO, detector="truth", tracker="sort", lbt=3, localizer=model, device="cpu")
    assert result["combined"]["HOTA"] > 89.77 - 0.5  # The release's figure. The fusion may do better with them.
    scenes = "demo:scenes=10,frames=4,training=true,width=320,height=192"
    figures = lbt.train("localizer", model=model, dataset=scenes, steps=2, batch_size=8, out="more")
    assert figures["IoU"] > figures["prior's IoU"] + 0.05
