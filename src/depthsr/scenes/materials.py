"""Random surface colours. Most of what they show is not in the depth, which a method has to learn to ignore."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape
from depthsr.core.randomness import log_uniform, smooth_noise

# Photos in scikit-image's wheel. Motorcycle is left out, since it is the demo's test scene.
PHOTOS = (
    *("astronaut", "brick", "camera", "chelsea", "coffee", "coins"),
    *("grass", "gravel", "immunohistochemistry", "page", "rocket", "text"),
)


@cache
def _photo(name: str) -> np.ndarray:
    from skimage import data

    image = np.atleast_3d(getattr(data, name)()).astype(np.float32) / 255
    image = np.broadcast_to(image, (*image.shape[:2], 3))
    return np.ascontiguousarray((image - image.mean((0, 1))) / image.std())


def random_color(rng: Generator) -> np.ndarray:
    """A linear RGB reflectance: mostly greyish, now and then vivid."""
    return (rng.uniform(0.2, 0.95) ** 2.2 * np.exp(rng.normal(0, log_uniform(rng, 0.08, 1.0), 3))).astype(np.float32)


def _pattern(rng: Generator, shape: Shape) -> np.ndarray:
    """A (height, width, 3) field of about unit spread."""
    kind = rng.random()
    if kind < 0.6:
        photo = _photo(PHOTOS[rng.integers(len(PHOTOS))])
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360) * (rng.random() < 0.5), log_uniform(rng, 0.6, 2.5))
        turn[:, 2] = -turn[:, :2] @ (rng.random(2) * photo.shape[1::-1]) + np.array(shape[::-1]) / 2
        return cv2.warpAffine(photo, turn, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    if kind < 0.72:
        rates = (rng.normal(0, 1, 2) * log_uniform(rng, 0.05, 0.8)).astype(np.float32)
        phase = np.add.outer(
            *(np.arange(count, dtype=np.float32) * rate for count, rate in zip(shape, rates, strict=True))
        )
        field = np.tanh((np.sin(phase) + rng.uniform(-0.9, 0.9)) * log_uniform(rng, 1, 20))
    elif kind < 0.86:
        grain = log_uniform(rng, 4, 70)
        field = np.tanh((smooth_noise(rng, shape, grain) - rng.uniform(0, 1.3)) * grain)
    else:
        field = smooth_noise(rng, shape, log_uniform(rng, 1, 12))
    return cv2.merge([field * float(gain) for gain in rng.normal(1, 0.4, 3)])


def texture(rng: Generator, shape: Shape, color: np.ndarray, busyness: float) -> np.ndarray:
    """Linear RGB reflectance around `color`; `busyness` is the typical contrast."""
    return np.exp(_pattern(rng, shape) * (busyness * log_uniform(rng, 0.15, 2))) * color
