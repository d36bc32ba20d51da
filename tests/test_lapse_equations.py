"""The equations of docs/lapse.md, written out with matrices and library distributions, against the compiled code."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter
from scipy.linalg import solve
from scipy.stats import multivariate_t

from lbt_harness.kit import kalman
from lbt_harness.kit.boxes import from_log_centres
from lbt_harness.kit.tracks import FIELDS
from lbt_plugins.trackers.lapse import Lapse, adaptation, association, measurements, motion, registration
from lbt_plugins.trackers.lapse.options import LapseOptions, model_of
from lbt_plugins.trackers.lapse.state import PAIR, SCENE, TRACK, Track, dtype_of

ROOT = Path(__file__).parents[1]
MODEL = LapseOptions()
MODELS = model_of(MODEL)
RECORD = MODELS[0]
DT = 0.4
SCORE = 0.7
AREA = 40 * 100
UNIT = np.array([AREA, AREA, 1, 1])
BOX = np.array([[20.0, 0, 64, 90]])
Z = np.array([42, 45, np.log(44), np.log(90)])
FIRST = np.zeros(1, np.int64)


@pytest.fixture
def scene():
    scene = np.zeros(1, SCENE)[0]
    scene["dt"] = DT
    scene["continuity"] = np.exp(-DT / MODEL.continuity_time)
    scene["best_scores"] = 0.9
    scene["log_process_scale"] = (0.3, -0.2, 0.5, 0.1)
    scene["log_measurement_scale"] = (-0.4, 0.6, 0.2, -0.1)
    scene["log_damping_scale"] = 1.5
    scene["image_size"] = (640, 480)
    return scene


@pytest.fixture
def tracks():
    """One track, whose box (-10, 0, 30, 100) is a quarter outside the image."""
    tracks = np.zeros(1, TRACK)
    tracks["position"] = (10, 50, np.log(40), np.log(100))
    tracks["height"] = 100
    tracks["area"] = AREA
    tracks["velocity"] = (12, 3, 0, 0)
    tracks["pp"] = (300, 80, 0.02, 0.01)
    tracks["pv"] = (20, 5, 0.001, 0.002)
    tracks["vv"] = (90, 30, 0.003, 0.004)
    return tracks


@pytest.fixture
def detections(scene):
    return measurements.measure(BOX, np.array([SCORE]), FIRST, np.empty(0), scene, RECORD)


def measurement_noise(scene):
    deviations = np.array([MODEL.noise_centre, MODEL.noise_centre, MODEL.noise_width, MODEL.noise_height])
    return UNIT * np.exp(scene["log_measurement_scale"]) * deviations**2


def student_cost(innovation, variances):
    density = multivariate_t(shape=np.diag(variances), df=MODEL.dof)
    return density.logpdf([0, 0]) - density.logpdf(innovation)


def test_the_filter_equals_filterpy(tracks, scene, detections):
    tracks["log_process_scale"] = 0.7
    track = tracks[0]
    oracle = KalmanFilter(8, 4)
    oracle.H = np.eye(4, 8)
    oracle.x = np.r_[track["position"], track["velocity"]]
    oracle.P = np.diag(np.r_[track["pp"], track["vv"]]) + np.diag(track["pv"], 4) + np.diag(track["pv"], -4)

    damping = np.full(4, MODEL.damping * np.exp(scene["log_damping_scale"]))
    decay = np.diag(np.r_[np.ones(4), np.exp(-damping * DT)])
    scale = UNIT * np.exp(scene["log_process_scale"] + (0.7, 0.7, 0, 0))
    walk = np.square([MODEL.random_walk, MODEL.random_walk, MODEL.random_walk_width, MODEL.random_walk_height])
    push = np.square([MODEL.acceleration_x, *[MODEL.acceleration_y] * 3])
    process_noise = np.kron([[DT, 0], [0, 0]], np.diag(scale * walk))
    process_noise += np.kron(Q_continuous_white_noise(2, DT), np.diag(scale * push))
    oracle.predict(F=(np.eye(8) + DT * np.eye(8, k=4)) @ decay, Q=process_noise)
    noise = measurement_noise(scene)
    nis = (Z - oracle.x[:4]) ** 2 / (np.diag(oracle.P)[:4] + noise)
    oracle.update(Z, R=np.diag(noise * (1 + nis / motion.OUTLIER_NIS)))

    motion.predict(tracks, scene, RECORD)
    motion.correct(tracks, FIRST, detections["position"].copy(), detections["noise"].copy())
    assert np.r_[track["position"], track["velocity"]] == pytest.approx(oracle.x)
    assert np.r_[track["pp"], track["vv"]] == pytest.approx(np.diag(oracle.P))
    assert track["pv"] == pytest.approx(np.diag(oracle.P, 4))


def test_the_log_likelihood_ratio(tracks, scene, detections):
    lost_for = 0.1
    shift = (25.0, -1.0)
    tracks["misses"] = 1
    tracks["lost_for"] = lost_for
    scene["coupling"] = (0.5, 0.2, 0.8)
    variances = tracks["pp"][0] + measurement_noise(scene)
    innovation = Z - tracks["position"][0]
    growth = tracks["pp"][0, 3] / variances[3] * innovation[3]
    innovation[:3] -= scene["coupling"] * ((10 - 320) * np.expm1(growth), 100 * np.expm1(growth), growth)
    iou = 10 * 90 / (AREA + 44 * 90 - 10 * 90)
    expected = (
        MODEL.birth_cost
        - student_cost(innovation[:2] - shift, variances[:2])
        - MODEL.size_weight * student_cost(innovation[2:], variances[2:])
        - MODEL.determinant_weight / 2 * np.log(1000 * variances.prod() / AREA**2)
        - MODEL.lost_weight * np.log(1 + lost_for / association.LOST_TIME)
        - MODEL.outside_cost * 0.25
        + MODEL.score_weight * (1 + scene["continuity"]) * np.log(SCORE)
        + MODEL.iou_weight * scene["continuity"] * iou
    )

    predicted = from_log_centres(kalman.positions(tracks))
    pairs = association.compare(tracks, predicted, FIRST, FIRST, detections, BOX, scene, RECORD)
    assert expected > 0
    assert association.log_likelihood_ratios(pairs, (*shift, 0.0, 0.0), RECORD) == pytest.approx([expected])


def test_the_fit_of_the_camera_solves_the_normal_equations(scene):
    random = np.random.default_rng(0)
    count = 12
    tracks = np.zeros(count, TRACK)
    pairs = np.zeros(count, PAIR)
    tracks["detection"] = pairs["track"] = pairs["detection"] = np.arange(count)
    pairs["precision"] = (1 / 25, 1 / 25, 400, 400)
    pairs["zoom_effect"] = np.c_[random.uniform(-300, 300, (count, 2)), np.ones((count, 2))]
    pairs["nearness"] = random.uniform(0.1, 3, count)
    zooms = pairs["zoom_effect"][..., None] * np.c_[np.ones(count), pairs["nearness"]][:, None]
    design = np.concatenate([np.tile(np.eye(4, 2), (count, 1, 1)), zooms], axis=2).reshape(-1, 4)
    moved = (14.0, -6.0, 0.05, 0.1)
    pairs["innovation"] = (design @ moved).reshape(count, 4)
    scene["camera_variance"] = (100, 100, 1e-3, 1e-2)

    weights = (pairs["precision"] * (1, 1, MODEL.size_weight, MODEL.size_weight)).ravel()
    information = design.T @ (weights[:, None] * design) + np.diag(1 / scene["camera_variance"])
    expected = solve(information, design.T @ (weights * pairs["innovation"].ravel()))
    fitted, _ = registration.fit(tracks, pairs, moved, scene, RECORD)
    assert fitted == pytest.approx(expected)


def test_the_adaptation_of_the_noise(tracks, scene, detections):
    tracks["hits"] = 3
    tracks["last_innovation"] = (1, 1, -1, -1)
    tracks["velocity"] = (-12, 3, 1, 1)
    innovation = Z - tracks["position"][0]
    magnitude = np.sign(innovation**2 / (tracks["pp"][0] + measurement_noise(scene)) - MODEL.median_nis)
    correlation = np.sign(innovation * tracks["last_innovation"][0]) - MODEL.expected_correlation
    step = MODEL.adaptation_gain / (adaptation.PRIOR_SAMPLES + 1)
    process = scene["log_process_scale"] + step * (magnitude + adaptation.CORRELATION_WEIGHT * correlation)
    measurement = scene["log_measurement_scale"] + step * (magnitude - adaptation.CORRELATION_WEIGHT * correlation)
    damping = scene["log_damping_scale"] + step * 2  # Both innovations oppose the velocity.

    adaptation.adapt(tracks, detections, scene, RECORD)
    assert scene["log_process_scale"] == pytest.approx(process)
    assert scene["log_measurement_scale"] == pytest.approx(measurement)
    assert scene["log_damping_scale"] == pytest.approx(damping)


def test_the_declared_fields_of_a_track_have_the_types_of_the_shared_ones():
    declared = dtype_of(Track)
    shared = np.dtype(FIELDS)
    common = set(declared.names) & set(shared.names)
    assert "position" in common
    assert {name: declared[name] for name in common} == {name: shared[name] for name in common}


def test_the_page_names_only_fields_that_exist():
    page = (ROOT / "docs/lapse.md").read_text(encoding="utf-8")
    named = {name.replace("\\", "") for name in re.findall(r"\\mathtt\{(.+?)\}", page)}
    per_coordinate = {"acceleration", "noise"}
    assert named - {*RECORD.dtype.names, *SCENE.names} == per_coordinate


def test_the_fit_holds_out_what_lapse_says_it_was_not_fitted_on_and_its_ranges_hold_the_defaults():
    fit = tomllib.loads((ROOT / "studies/tuning/lapse.toml").read_text(encoding="utf-8"))
    assert not set(fit["hold-out"]) & set(Lapse.fitted_on)
    for text in fit["search"]:
        name, low, high = re.split("[=:]", text)
        assert float(low) <= getattr(MODEL, name) <= float(high), name
