"""Crowded random scenes for the benchmarks' rules, and TrackEval's figures in the form that the harness reports."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import trackeval

FRAMES = 25
RATES = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "DetRe", "DetPr", "AssRe", "AssPr", "LocA")
COUNTS = {"FP": "CLR_FP", "FN": "CLR_FN", "TP": "CLR_TP", **{key: key for key in ("IDSW", "Frag", "MT", "ML")}}
QUIET = {"PRINT_CONFIG": False}
METRICS = (trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(dict(QUIET)), trackeval.metrics.Identity(dict(QUIET)))


@dataclass
class Box:
    frame: int
    """From 0."""
    id: int
    kind: object
    corners: list


def scene(rng, kinds, reported_as):
    """Objects, noisy results and regions, in whole pixels so that some fall exactly on each limit."""
    objects = []
    results = []
    regions = []
    reportable = sorted(set(reported_as.values()))
    for track_id in range(14):
        kind = kinds[track_id % len(kinds)]
        corner = rng.integers(0, 120, 2)
        box = np.concatenate([corner, corner + rng.integers(22, 50, 2)])
        result_id = 100 * track_id
        reported = reported_as[kind] if rng.random() < 0.85 else reportable[rng.integers(len(reportable))]
        for frame in range(FRAMES):
            box = box + np.tile(rng.integers(-2, 3, 2), 2)
            objects.append(Box(frame, track_id, kind, box.tolist()))
            if rng.random() < 0.1:
                result_id += 1
            if rng.random() < 0.85:
                noise = rng.choice([2, 9])
                results.append(Box(frame, result_id, reported, (box + rng.integers(-noise, noise + 1, 4)).tolist()))
    for frame in range(FRAMES):
        for corner in rng.integers(0, 140, (rng.integers(4), 2)):
            regions.append(Box(frame, -1, None, np.concatenate([corner, corner + 40]).tolist()))
        for number, corner in enumerate(rng.integers(0, 140, (3, 2))):
            box = np.concatenate([corner, corner + rng.integers(22, 30, 2)])
            results.append(Box(frame, 5000 + number, reportable[rng.integers(len(reportable))], box.tolist()))
    return objects, results, regions


def evaluated(sequences):
    """Each metric's results, pooled over TrackEval's data for several sequences."""
    return [
        metric.combine_sequences({place: metric.eval_sequence(data) for place, data in enumerate(sequences)})
        for metric in METRICS
    ]


def by_class(dataset):
    """What one of TrackEval's data sets gives for its one tracker."""
    (tracker,) = dataset.tracker_list
    raws = [dataset.get_raw_seq_data(tracker, name) for name in dataset.seq_list]
    return {
        name: evaluated([dataset.get_preprocessed_seq_data(raw, name) for raw in raws]) for name in dataset.class_list
    }


def averaged(classes, over):
    """`over` is `class` or `det`."""
    return [
        getattr(metric, f"combine_classes_{over}_averaged")({name: each[place] for name, each in classes.items()})
        for place, metric in enumerate(METRICS)
    ]


def assert_figures(ours, results):
    fields = {key: value for result in results for key, value in result.items()}
    expected = {key: 100 * np.mean(fields[key]) for key in RATES} | {key: fields[name] for key, name in COUNTS.items()}
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def assert_classes(result, classes):
    assert result["classes"].keys() == classes.keys()
    for name, results in classes.items():
        assert_figures(result["classes"][name], results)
    assert_figures(result["class_averaged"], averaged(classes, "class"))
    assert_figures(result["detection_averaged"], averaged(classes, "det"))
    assert_figures(result["combined"], averaged(classes, "det"))


def write_frames(folder, pattern, numbers, size=(200, 160)):
    """Each image is as bright as its number."""
    folder.mkdir(parents=True)
    for number in numbers:
        cv2.imwrite(str(folder / pattern.format(number)), np.full((size[1], size[0], 3), number, np.uint8))
