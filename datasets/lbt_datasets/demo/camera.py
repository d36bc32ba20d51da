"""A moving pinhole camera above the ground, and the faults of its pictures."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from lbt_harness import Array


@dataclass
class Camera:
    size: tuple[int, int]
    focal: float
    height: float
    pitch: float
    """Radians below the horizon."""
    yaw: float = 0.0
    pan: float = 0.0
    """Radians a second."""
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    shake: float = 0.0

    def position(self, time: float) -> Array:
        return np.array([0, self.height, 0]) + self.velocity * time

    def matrix(self, time: float) -> Array:
        """3x4, from the world to pixels times depth."""
        yaw = self.yaw + self.pan * time + self.shake * np.sin(7 * time)
        pitch = self.pitch + self.shake * np.sin(11 * time + 1)
        roll = self.shake * np.sin(5 * time)
        turns = ((0, 0, roll), (-pitch, 0, 0), (0, -yaw, 0))
        rotation = np.linalg.multi_dot([cv2.Rodrigues(np.array(turn, float))[0] for turn in turns])
        width, height = self.size
        intrinsics = np.array([[self.focal, 0, width / 2], [0, -self.focal, height / 2], [0, 0, 1]])
        extrinsics = np.column_stack([rotation, -rotation @ self.position(time)])
        return intrinsics @ extrinsics

    def ground_at(self, x: float, y: float, farthest: float) -> Array:
        """The ground x and z under a pixel at time 0, or a point on the way if that is too far."""
        ray = np.linalg.solve(self.matrix(0)[:, :3], (x, y, 1))
        descent = max(-ray[1], 1e-6)
        return ray[[0, 2]] * min(self.height / descent, farthest)


@dataclass
class Film:
    """What a real lens, sensor and codec do to a picture."""

    colours: Array
    """3x4: an affine map of blue, green and red."""
    blur: tuple[float, float]
    noise: float
    quality: int
    light: Array | None = None
    """A gain for each pixel and channel, where 128 stands for 1: sun and shade."""

    @classmethod
    def random(cls, rng: np.random.Generator, severity: float) -> "Film":
        grey = severity * rng.uniform(-0.2, 0.9)
        desaturation = np.eye(3) * (1 - grey) + grey / 3
        exposure = rng.normal(-0.1, 0.3)
        white_balance = rng.normal(0, 0.07, (3, 1))
        gains = np.exp(severity * (exposure + white_balance))
        black_level = severity * rng.uniform(-20, 35)
        blur_x, blur_y = 0.3 + severity * rng.exponential(0.45) * rng.uniform(0.6, 1.4, 2)
        return cls(
            colours=np.column_stack([desaturation * gains, np.full(3, black_level)]),
            blur=(blur_x, blur_y),
            noise=severity * rng.exponential(3),
            quality=int(100 - severity * rng.uniform(5, 75)),
        )

    def expose(self, image: Array, rng: np.random.Generator, noise: Array) -> Array:
        if self.light is not None:
            image = cv2.multiply(image, self.light, scale=1 / 128)
        flicker = 1 + rng.normal(0, 0.025)
        image = cv2.transform(image, self.colours * flicker)
        image = cv2.GaussianBlur(image, (0, 0), sigmaX=self.blur[0], sigmaY=self.blur[1])
        samples = np.roll(noise.ravel()[:-5], rng.integers(noise.size))
        speckle = np.resize(samples, image.shape)
        image = cv2.addWeighted(image, 1, speckle, self.noise, 0, dtype=cv2.CV_8U)
        _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, self.quality))
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
