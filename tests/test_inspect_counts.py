"""The events of `inspect` add up to CLEAR's counts, whatever the frames, the classes and the rules."""

import csv
import json

import numpy as np
import pytest
from trackeval.metrics import CLEAR

import lbt_harness as lbt
from helpers import sequence, write, write_rows
from inspections import added_up, counts, events

LENGTH = 40


def crowd(random, classes):
    """Objects that jostle in a small space, and come and go. Whole pixels make IoUs tie."""
    rows = []
    for number in range(1, 8):
        places = random.integers(0, 40, 2) + random.integers(-3, 4, (LENGTH, 2)).cumsum(axis=0)
        kind = classes[number % len(classes)]
        seen = np.flatnonzero((random.random(LENGTH) > 0.1) | (number == 1))
        rows += [(k + 1, number, *(100 + places[k]), 30, 40, 1, kind, 1) for k in seen]
    return np.array(sorted(rows), float)


def tracked(random, truth):
    """With misses, empty frames, swaps, new ids, strays, false tracks and wrong classes."""
    rows = np.column_stack([truth[:, :6], np.ones(len(truth)), truth[:, 7], -np.ones((len(truth), 2))])
    rows[:, 2:4] += random.integers(-6, 7, (len(rows), 2))
    for frame in np.sort(random.integers(2, LENGTH, 6)):
        later = rows[:, 0] >= frame
        first, second = random.choice(np.arange(1, 11), 2, replace=False)
        ids = rows[later, 1]
        rows[later, 1] = np.select([ids == first, ids == second], [second, first], ids)
    is_confused = random.random(len(rows)) < 0.05
    rows[is_confused, 7] = random.choice(truth[:, 7], is_confused.sum())
    ghosts = [(frame, 50, 300, 300, 30, 40, 1, 1, -1, -1) for frame in range(1, LENGTH, 3)]
    rows = np.vstack([rows[random.random(len(rows)) > 0.15], ghosts])
    return rows[~np.isin(rows[:, 0], random.integers(2, LENGTH, 3))]


def generate(seed, classes=(1,), every=1):
    random = np.random.default_rng(seed)
    for name in ("a", "b"):
        truth = crowd(random, classes)
        sequence(f"data/{name}", truth[(truth[:, 0] - 1) % every == 0], length=LENGTH)
        write(f"data/{name}/gt/labels.txt", "person\ncart\n")
        for run in ("first", "second"):
            write_rows(f"{run}/{name}.txt", tracked(random, truth))


def clear(truth, results):
    """TrackEval's own counts for MOTChallenge rows, without the harness's scoring."""
    sides = {}
    for side, rows in (("gt", truth), ("tracker", results)):
        ids = np.unique(rows[:, 1], return_inverse=True)[1]
        sides[f"{side}_ids"] = [ids[rows[:, 0] == frame] for frame in range(1, LENGTH + 1)]
        sides |= {f"num_{side}_ids": ids.max() + 1, f"num_{side}_dets": len(rows)}
    ious = []
    for frame in range(1, LENGTH + 1):
        apart = np.abs(truth[truth[:, 0] == frame, None, 2:4] - results[results[:, 0] == frame, 2:4])
        overlaps = ((30, 40) - apart).clip(0).prod(axis=2)
        ious.append(overlaps / (2400 - overlaps))
    found = CLEAR({"PRINT_CONFIG": False}).eval_sequence(sides | {"similarity_scores": ious, "num_timesteps": LENGTH})
    return {"IDSW": found["IDSW"], "Frag": found["Frag"], "FP": found["CLR_FP"], "FN": found["CLR_FN"]}


@pytest.mark.parametrize("seed", range(6))
def test_events_add_up_to_trackevals_counts(seed):
    generate(seed)
    lbt.inspect("first", ground_truth="data", out="out/page.html", as_is=True)
    for name in ("a", "b"):
        truth, results = (np.loadtxt(path, delimiter=",") for path in (f"data/{name}/gt/gt.txt", f"first/{name}.txt"))
        expected = clear(truth, results)
        assert added_up(events(sequence=name)) == expected and all(expected.values())


CASES = {
    "thinned": ({}, {"stride": 3, "phase": 1}),
    "a split": ({}, {"split": "val-half", "fps": 5}),
    "some frames": ({}, {"frames": "7:25"}),
    "sparse labels": ({"every": 4}, {}),
    "two classes": ({"classes": (1, 2)}, {}),
    "distractors": ({"classes": (1, 1, 2)}, {"dataset": {"name": "motchallenge", "classes": [1], "distractors": [2]}}),
    "another overlap": ({}, {"dataset": "motchallenge:iou=0.7"}),
    "a dropped class": ({"classes": (1, 2)}, {"class_map": "2=drop"}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_two_runs_have_the_counts_of_score(case, seed):
    scene, options = CASES[case]
    generate(seed, **scene)
    result = lbt.inspect("first", "second", ground_truth="data", out="out/page.html", as_is=True, **options)
    for run in result["runs"]:
        scores = lbt.score("data", run["name"], as_is=True, **options)
        assert run["combined"] == scores["combined"] and run["sequences"] == scores["sequences"]
        for name, figures in scores["sequences"].items():
            assert added_up(events(run=run["name"], sequence=name)) == counts(figures)


@pytest.mark.parametrize("name", ["person", "cart"])
def test_one_class_has_the_counts_of_its_row(name):
    generate(0, classes=(1, 2))
    sequence("data/b", crowd(np.random.default_rng(1), (1,)), length=LENGTH)  # It has no cart.
    scores = lbt.score("data", "first", as_is=True)
    result = lbt.inspect("first", ground_truth="data", only_class=name.upper(), out="out/page.html", as_is=True)
    assert result["runs"][0]["combined"] == scores["classes"][name]
    assert added_up(events()) == counts(scores["classes"][name]) != counts(scores["combined"])


def test_runs_at_two_rates_keep_their_own_counts():
    generate(0)
    runs = {f"sort, stride={k}": lbt.run("data", tracker="sort", stride=k, phase=k - 2, out=f"run-{k}") for k in (2, 3)}
    lbt.inspect("run-2", "run-3", out="out/page.html")
    for name, run in runs.items():
        assert added_up(events(run=name)) == counts(run["combined"])


def test_the_counts_that_boosttracks_authors_got(data):
    lbt.inspect(data / "scored/results", ground_truth=data / "scored/gt", out="out/page.html")
    with (data / "scored/expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(expected) == 4
    for row in expected:
        published = {"IDSW": row["IDSW"], "Frag": row["Frag"], "FP": row["CLR_FP"], "FN": row["CLR_FN"]}
        assert added_up(events(sequence=row["seq"])) == {name: float(count) for name, count in published.items()}


@pytest.mark.parametrize("only_class", [None, "pedestrian"])
def test_kittis_rules_by_class(data, only_class):
    options = {"sequence": ["0012", "0014"]}
    scores = lbt.score(data / "KITTI", data / "KITTI-results", **options)
    lbt.inspect(data / "KITTI-results", ground_truth=data / "KITTI", only_class=only_class, out="out/p.html", **options)
    assert added_up(events()) == counts(scores["classes"].get(only_class, scores["combined"]))
    assert added_up(events(**{"class": "pedestrian"})) == counts(scores["classes"]["pedestrian"])


def test_bdd100ks_rules_and_its_ids_as_written(data):
    scores = lbt.score(data / "BDD100K", data / "BDD100K-results")
    lbt.inspect(data / "BDD100K-results", ground_truth=data / "BDD100K", out="out/page.html")
    assert added_up(events()) == counts(scores["combined"])
    (labels,) = (data / "BDD100K").rglob("*.json")
    frames = json.loads(labels.read_text())
    for row in events(event="long_miss"):
        objects = frames[int(row["frame"]) - 1]["labels"]
        assert (row["true_id"], row["class"]) in [(each["id"], each["category"]) for each in objects]
