"""Classes: every one is scored on every sequence, and they meet by name."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbt_harness as lbt
from helpers import as_results, changed, cli, cli_json, refused, sequence, walkers, write, write_rows

TRUTH = changed(walkers(), 7, walkers()[:, 1])
NAMES = "person\ncar\ndog\n"


def labelled(folder="data/walk", truth=TRUTH, names=NAMES, detections=None):
    folder = sequence(folder, truth, truth if detections is None else detections)
    write(folder / "gt/labels.txt", names)
    return folder


def numbered(*numbers):
    return changed(TRUTH, 7, np.array(numbers)[TRUTH[:, 1].astype(int) - 1])


def hota(result):
    return {name: round(figures["HOTA"]) for name, figures in result["classes"].items()}


def detector_of(names, *numbers):
    class Named(lbt.Detector):
        class_names = names

        def detect(self, frames):
            boxes = [self.context.sequence.detections().detections(frame.index).boxes for frame in frames]
            return [lbt.Detections.of(each[: len(numbers)], classes=numbers) for each in boxes]

    return Named


def test_a_sequence_with_one_class_counts_for_every_class():
    labelled("gt/a", np.array([(1, 1, 0, 0, 10, 10, 1, 1, 1), (1, 2, 50, 0, 10, 10, 1, 2, 1)]))
    labelled("gt/b", np.array([(frame, 1, 0, 0, 10, 10, 1, 1, 1) for frame in range(1, 10)]))
    write("results/a.txt", "1,1,0,0,10,10,1,1\n1,2,50,0,10,10,1,2\n")
    write("results/b.txt", "1,7,90,90,10,10,1,2\n")
    counts = {name: (each["FN"], each["FP"]) for name, each in lbt.score("gt", "results")["classes"].items()}
    assert counts == {"person": (9, 0), "car": (0, 1)}


@given(st.integers(0, 2**31))
def test_a_class_scores_as_its_own_rows_would_in_one_long_sequence(tmp_path_factory, seed):
    rng, root = np.random.default_rng(seed), tmp_path_factory.mktemp("classes")
    truths, results = [], []
    for number, present in enumerate([(1, 2, 3), rng.choice(3, 2) + 1, rng.choice(3, 1) + 1]):
        truth, found = TRUTH[np.isin(TRUTH[:, 7], present)], TRUTH[rng.random(len(TRUTH)) < 0.8]
        found = changed(found, 7, np.where(rng.random(len(found)) < 0.2, rng.integers(1, 4, len(found)), found[:, 7]))
        labelled(root / f"gt/{number}", truth)
        write_rows(root / f"results/{number}.txt", found)
        shift = np.eye(9)[0] * 30 * number + np.eye(9)[1] * 10 * number
        truths.append(truth + shift), results.append(found + shift)
    classes = lbt.score(root / "gt", root / "results")["classes"]
    truth, found = np.vstack(truths), np.vstack(results)
    for number, name in enumerate(NAMES.split(), 1):
        alone = lbt.score(truth[truth[:, 7] == number], found[found[:, 7] == number], unlabelled="empty", as_is=True)
        assert classes[name] == pytest.approx(alone["combined"])


def test_a_false_box_without_a_class_counts_against_every_class_in_every_sequence():
    labelled("gt/a"), labelled("gt/b", TRUTH[TRUTH[:, 7] == 1])
    for name in "ab":
        write_rows(f"results/{name}.txt", as_results(TRUTH))
    assert [each["FP"] for each in lbt.score("gt", "results")["classes"].values()] == [60, 60, 60]


@pytest.mark.parametrize(
    ("numbers", "option"),
    [
        ((0, 2, 16), "0=person,16=dog,2=car"),
        ((0, 1, 2), "0=person,1=car,2=dog"),
        ((1, 3, 2), "1=person,2=dog,3=car"),
        ((0, 0, 0), "0=none"),
        ((1, 3, 17), "1=person,17=dog,3=car"),
    ],
)
def test_numbers_that_do_not_fit_stop_and_the_named_map_settles_it(numbers, option):
    folder = labelled(detections=numbered(*numbers))
    for words in (("score", folder, folder / "det/det.txt"), ("run", folder, "--tracker", "kiou", "--out", "out")):
        assert f"pass --class-map {option}," in refused(*words)
        assert set(hota(cli_json(*words, "--class-map", option)).values()) == {100}
    assert set(hota(lbt.score("data", "out")).values()) == {100}


def test_a_study_takes_the_same_map_and_reproduces_it():
    labelled(detections=numbered(0, 2, 16))
    assert "--class-map 0=person" in cli("study", "data", "--tracker", "kiou", "--out", "out", code=1).stderr
    lbt.study("data", tracker="kiou", class_map={0: "person", 16: 3}, out="out")
    assert set(hota(lbt.study("out/reproduce.toml", out="again")["runs"][0]).values()) == {100}


def test_a_map_to_an_unknown_class_is_refused():
    words = "score", labelled(), "data/walk/det/det.txt", "--class-map"
    assert "did you mean 'person'" in refused(*words, "0=persn", code=2)
    assert "FROM=TO" in refused(*words, "person", code=2)


def test_one_number_that_takes_the_objects_of_a_class_that_is_never_claimed_stops():
    two = TRUTH[TRUTH[:, 1] < 3]
    with pytest.raises(lbt.InputError, match="1=person,3=car"):
        lbt.score(labelled(truth=two), changed(two, 7, 2 * two[:, 1] - 1))


def test_a_poor_classifier_is_scored():
    assert hota(lbt.score(labelled(), numbered(1, 2, 2))) == {"person": 100, "car": 71, "dog": 0}
    result = lbt.score("data/walk", numbered(1, 1, 1))
    assert "no result has the class 'car', 'dog'" in result["config"]["sequences"]["walk"]["notes"]


def test_one_class_is_scored_whatever_its_number_but_a_class_that_was_never_labelled_stops():
    folder = sequence("MOT17-02", walkers(count=2))
    assert lbt.score(folder, changed(walkers(count=2), 7, 0))["combined"]["HOTA"] == 100
    with pytest.raises(lbt.InputError, match="--class-map 2=drop"):
        lbt.score(folder, numbered(0, 0, 2))
    assert lbt.score(folder, numbered(0, 0, 2), class_map="2=drop")["combined"]["HOTA"] == 100


@pytest.mark.parametrize("detector", ["public", detector_of({7: "Person", 0: "car", 1: "dog"}, 7, 0, 1)])
def test_a_saved_run_meets_labels_in_another_order_by_name(detector):
    assert set(hota(lbt.run(labelled(), tracker="kiou", detector=detector, out="out")).values()) == {100}
    labelled("other/walk", numbered(3, 1, 2), "car\nDog\nperson\n")
    assert hota(lbt.score("other", "out")) == {"person": 100, "car": 100, "dog": 100}


def test_a_scored_class_that_the_detector_cannot_produce_is_named():
    result = lbt.run(labelled(), tracker="kiou", detector=detector_of({0: "person", 5: "car"}, 0, 5))
    assert hota(result) == {"person": 100, "car": 100, "dog": 0}
    assert result["config"]["sequences"]["walk"]["notes"] == ["the detector cannot produce the class 'dog'"]


def test_a_usual_synonym_meets_its_class_and_another_word_stops():
    result = lbt.run(labelled(), tracker="kiou", detector=detector_of({0: "pedestrian", 5: "car"}, 0, 5))
    assert hota(result) == {"person": 100, "car": 100, "dog": 0}
    with pytest.raises(lbt.InputError, match="walker=person"):
        lbt.run(labelled(), tracker="kiou", detector=detector_of({0: "walker", 5: "car"}, 0, 5))


def test_labels_whose_classes_count_from_zero_do_not_take_the_wrong_names():
    words = "score", labelled(truth=numbered(0, 1, 2)), write_rows("results.txt", numbered(0, 1, 2)[::3])
    assert "first_class=0" in refused(*words)
    assert hota(cli_json(*words, "--dataset", "motchallenge:first_class=0")) == {"person": 100, "car": 0, "dog": 0}


def test_sequences_whose_labels_are_in_different_orders_are_judged_apart():
    labelled("gt/a"), labelled("gt/b", numbered(2, 1, 3), "car\nperson\ndog\n")
    for name in "ab":
        write_rows(f"results/{name}.txt", TRUTH)
    option = "1=person,2=car,3=dog"
    assert f"--class-map {option}," in refused("score", "gt", "results")
    assert set(hota(lbt.score("gt", "results", class_map=option)).values()) == {100}


def test_a_saved_map_to_numbers_keeps_its_meaning_under_other_labels():
    lbt.run(labelled(detections=numbered(0, 2, 5)), tracker="kiou", class_map="0=1,5=3", out="out")
    labelled("other/walk", numbered(3, 1, 2), "car\ndog\nperson\n")
    assert hota(lbt.score("other", "out")) == {"person": 100, "car": 100, "dog": 100}


def test_a_name_with_a_comma_can_be_mapped():
    folder = labelled(names="person\ncar, van\ndog\n")
    assert hota(lbt.score(folder, numbered(1, 7, 3), class_map="7=car, van,1=person"))["car, van"] == 100


def test_the_mean_over_classes_weighs_each_class_alike():
    truth = numbered(1, 1, 2)
    words = "score", labelled(truth=truth), write_rows("results.txt", truth[truth[:, 7] == 1])
    result = cli_json(*words)
    assert hota(result) == {"person": 100, "car": 0}
    assert result["class_averaged"]["DetRe"] == pytest.approx(50)
    assert result["detection_averaged"]["DetRe"] == pytest.approx(200 / 3)
    assert "class-averaged" in cli(*words).stdout
