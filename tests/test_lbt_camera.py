"""What is taken for the camera's motion."""

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from lbt_harness.pipeline.between.camera import Camera


def texture(seed):
    blurred = cv2.GaussianBlur(np.random.default_rng(seed).random((360, 640, 3)), (0, 0), 2)
    return cv2.normalize(blurred, None, 30, 200, cv2.NORM_MINMAX).astype(np.uint8)


def offset(images):
    camera = Camera()
    for index, image in enumerate(images):
        camera.look(lbt.Frame(index, index / 25, image), np.zeros((0, 4)))
    return camera.offset


@pytest.mark.parametrize("sky", [0, 200])
def test_a_pan_is_measured(sky):
    scene = texture(0)
    scene[:sky] = 120
    assert offset(np.roll(scene, 3 * k, 1) for k in range(21)) == pytest.approx((60, 0), abs=1)


@pytest.mark.parametrize(("background", "width"), [(texture(0), 400), (np.full((360, 640, 3), 120, np.uint8), 250)])
def test_a_large_object_that_is_not_followed_is_no_pan(background, width):
    thing = texture(1)[:, :width]
    images = [background.copy() for _ in range(30)]
    for k, image in enumerate(images):
        image[:, 2 * k : 2 * k + width] = thing
    assert offset(images).tolist() == [0, 0]


@pytest.mark.parametrize("gain", [lambda k: 1 + 0.1 * (k % 2), lambda k: 1 - 0.012 * k], ids=["flicker", "fade"])
def test_a_change_of_light_is_no_pan(gain):
    scene = 0.3 * texture(0) + np.linspace(0, 150, 360)[:, None, None]
    assert offset((scene * gain(k)).astype(np.uint8) for k in range(40)).tolist() == [0, 0]
