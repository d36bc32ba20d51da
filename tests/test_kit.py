"""The building blocks, each against an independent implementation."""

import numpy as np
import pytest
import torch
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter, rts_smoother
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from torchvision.ops import box_iou, nms

import lbt_harness as lbt
from lbt_harness.kit import gaps, kalman
from lbt_harness.kit.assignment import assign, assign_greedily, pairs_of
from lbt_harness.kit.boxes import overlaps
from lbt_harness.kit.crops import CONTRAST, GREY, crops
from lbt_harness.kit.matching import suppress
from lbt_harness.kit.tensors import device_crops

seeds = st.integers(0, 2**31)


def random_boxes(rng, count):
    corners = rng.uniform(-200, 200, (count, 2))
    return np.hstack([corners, corners + rng.lognormal(3, rng.uniform(0.1, 1.5), (count, 2))])


@given(seeds, st.booleans())
def test_kalman_equals_filterpy(seed, continuous):
    rng = np.random.default_rng(seed)
    filters, start, p0, v0 = np.zeros(1, np.dtype(kalman.FIELDS)), *rng.uniform(0.1, 50, (3, 1, 4))
    kalman.start(filters, start, p0, v0)
    oracle = KalmanFilter(8, 4)
    oracle.x, oracle.P, oracle.H = np.r_[start[0], np.zeros(4)], np.diag(np.r_[p0[0], v0[0]]), np.eye(4, 8)
    for _ in range(12):
        dt, (a, b, noise, seen) = rng.uniform(0.02, 2), rng.uniform(0.1, 9, (4, 1, 4))
        (kalman.drift if continuous else kalman.predict)(filters, dt, a, b)
        white = np.kron(Q_continuous_white_noise(2, dt), np.diag(b[0])) + np.diag(np.r_[a[0] * dt, np.zeros(4)])
        oracle.predict(F=np.eye(8) + dt * np.eye(8, k=4), Q=white if continuous else np.diag(np.r_[a[0], b[0]]))
        distance, measured = kalman.mahalanobis(filters, seen, noise), rng.random() < 0.7
        kalman.update(filters, np.array([0 if measured else -1]), seen, noise)
        if measured:
            oracle.update(seen[0], R=np.diag(noise[0]))
            assert distance[0, 0] == pytest.approx(oracle.mahalanobis**2)
        assert np.r_[filters["position"][0], filters["velocity"][0]] == pytest.approx(oracle.x)
        assert np.r_[filters["pp"][0], filters["vv"][0], filters["pv"][0]] == pytest.approx(
            np.r_[np.diag(oracle.P), np.diag(oracle.P, 4)]
        )


def test_smoother_equals_filterpy():
    times, centres = np.arange(20) / 10, np.tile((0.0, 50, 10, 40), (20, 1))
    centres[:, 0] = np.random.default_rng(0).normal(30 * times, 2)
    oracle, size = KalmanFilter(2, 1), 20
    oracle.F, oracle.H, oracle.R = (
        np.array([[1, 0.1], [0, 1]]),
        np.eye(1, 2),
        np.eye(1) * (size * gaps.MEASUREMENT) ** 2,
    )
    oracle.x, oracle.P = np.array([centres[0, 0], 0]), np.diag([size * gaps.MEASUREMENT, size * gaps.FIRST_SPEED]) ** 2
    oracle.Q, first = (
        Q_continuous_white_noise(2, 0.1, (size * gaps.ACCELERATION) ** 2),
        (oracle.x.copy(), oracle.P.copy()),
    )
    means, covariances = oracle.batch_filter(centres[1:, 0])[:2]
    expected = rts_smoother(
        np.array([first[0], *means]), np.array([first[1], *covariances]), [oracle.F] * 20, [oracle.Q] * 20
    )[0]
    assert gaps.smooth_centres(np.zeros(20, np.dtype(kalman.FIELDS)), np.ones(20, int), times, centres)[
        :, 0
    ] == pytest.approx(expected[:, 0])


def test_gaps_are_filled_on_kept_frames_by_time():
    tracks = lbt.Tracks.of([1, 1, 2, 2], [(0, 0, 9, 9), (40, 0, 49, 9), (0, 0, 5, 5), (0, 0, 5, 5)])
    filled = gaps.fill_gaps(
        lbt.Table.of([0, 10, 0, 20], tracks), np.array([0, 5, 10, 15, 20]), np.array([0, 0.25, 1, 2, 3]), 1.5
    )
    added = filled[filled.origins == lbt.Origin.INTERPOLATED]
    assert (added.frames.tolist(), added.ids.tolist(), added.boxes.tolist()) == ([5], [1], [[10, 0, 19, 9]])


@given(seeds, st.integers(0, 30), st.integers(0, 30), st.sampled_from([0.1, 0.4, 1]), st.booleans())
def test_assignment_equals_scipy(seed, rows, columns, density, ties):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        gains = rng.uniform(0, 3, (rows, columns)).round(0 if ties else 9) * (rng.random((rows, columns)) < density)
        chosen = assign(*pairs_of(gains), rows, columns)
        matched = np.flatnonzero(chosen >= 0)
        assert len(set(chosen[matched])) == len(matched)
        assert (gains[matched, chosen[matched]] > 0).all()
        assert gains[matched, chosen[matched]].sum() == pytest.approx(gains[linear_sum_assignment(-gains)].sum())


def test_greedy_assignment_serves_rows_in_order():
    assert assign_greedily(*pairs_of(np.array([[0.5, 0.6], [0.1, 0.9], [0, 1]])), 3, 2).tolist() == [1, 0, -1]


@given(seeds, st.integers(0, 60), st.integers(0, 60))
def test_overlaps_equal_torchvision(seed, first, second):
    rng = np.random.default_rng(seed)
    a, b = random_boxes(rng, first), random_boxes(rng, second)
    rows, columns, ious = overlaps(a, b)
    dense = np.zeros((first, second))
    dense[rows, columns] = ious
    assert np.allclose(dense, box_iou(torch.tensor(a), torch.tensor(b)), 0, 1e-12)
    assert len(rows) == np.count_nonzero(dense)


@given(seeds)
def test_suppression_equals_torchvision(seed):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, 80), rng.random(80)
    assert (
        suppress(boxes, scores, np.zeros(80), 0.1).tolist()
        == nms(torch.tensor(boxes), torch.tensor(scores), 0.1).tolist()
    )


def test_crops_copy_pixels_and_leave_the_outside_grey():
    image = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    crop = (crops(image, np.array([[-2.0, 5, 8, 11]]), 10, 6)[0] * CONTRAST + GREY).transpose(1, 2, 0)
    assert np.array_equal(crop[:, 2:], image[5:11, :8])
    assert (crop[:, :2] == GREY).all()


def test_crops_agree_with_those_cut_by_torch():
    y, x = np.mgrid[:300, :400]
    image = np.dstack([127 + 100 * np.sin(x / 25), 127 + 100 * np.cos(y / 20), x / 2]).astype(np.uint8)
    windows = np.array([[10.3, 20.7, 40, 70], [50, 10, 350, 290]])
    assert np.allclose(
        crops(image, windows, 48, 72), device_crops(lbt.Frame(0, 0, image), windows, 48, 72, "cpu:0"), atol=0.03
    )
