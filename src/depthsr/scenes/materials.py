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
TEXTURES, TEXTURE_SIDE = 96, 256
PLAIN = np.zeros(14)  # a material with no texture and no gloss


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


@cache
def texture_atlas() -> np.ndarray:
    """(textures, side, 2 * side, 3): tiling patterns of about unit spread, each with its mipmap to its right."""
    rng, atlas = np.random.default_rng(0), np.zeros((TEXTURES, TEXTURE_SIDE, 2 * TEXTURE_SIDE, 3), np.float32)
    for index, levels in enumerate(atlas):
        draw = (_pattern, _pattern, _dead_leaves, _tiles)[index % 4]
        image, start = draw(rng, (TEXTURE_SIDE,) * 2).clip(-3, 3), 0
        while len(image) > 1:
            levels[: len(image), start : start + len(image)] = image
            image, start = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), start + len(image)
    return atlas


def _dead_leaves(rng: Generator, shape: Shape) -> np.ndarray:
    """Overlapping patches and strokes of all sizes, whose statistics are those of photos and print."""
    image, vividness = np.zeros((*shape, 3), np.float32), log_uniform(rng, 0.05, 1)
    for size in np.sort(rng.pareto(1.2, round(log_uniform(rng, 8, 600))) * 4 + 2)[::-1].clip(max=80):
        start, color = rng.integers(shape[0], size=2), (rng.normal() + rng.normal(0, vividness, 3)).tolist()
        end, kind = (start + rng.normal(0, size, 2)).astype(int).tolist(), rng.integers(3)
        if kind:
            cv2.line(image, start.tolist(), end, color, round(size) if kind == 1 else 2)
        else:
            cv2.rectangle(image, start.tolist(), end, color, -1)
    return cv2.GaussianBlur(image, (0, 0), 0.6)


def _tiles(rng: Generator, shape: Shape) -> np.ndarray:
    """Tiles, planks or checks, with joints and grain."""
    counts = 2 ** rng.integers(0, 5, 2)
    shades = rng.normal(0, rng.random(), (*counts, 1)) + rng.normal(0, 0.15, (*counts, 3))
    shades += np.indices(counts.tolist()).sum(0)[..., None] % 2 * (rng.random() < 0.4) * 2
    image = np.kron(shades - shades.mean(), np.ones((*(shape // counts), 1))).astype(np.float32)
    image[:: shape[0] // counts[0]] = image[:, :: shape[1] // counts[1]] = rng.normal(-1, 1)
    grain = cv2.resize(smooth_noise(rng, (shape[0], shape[1] // int(rng.choice([1, 16]))), 2), shape[::-1])
    return image + grain[..., None] * np.float32(rng.uniform(0, 0.5))


def random_material(rng: Generator, busyness: float, heading: float) -> np.ndarray:
    """A row for the shader: a coarse and a fine texture, then gloss and shininess. Some surfaces are blank."""
    row = []
    for chance, contrasts, densities in (0.7, (0.08, 1.5), (60, 600)), (0.8, (0.02, 0.35), (150, 1200)):
        contrast = busyness * log_uniform(rng, *contrasts) * (rng.random() < chance)
        turn = heading if rng.random() < 0.6 else rng.uniform(0, np.pi)
        density, shift = log_uniform(rng, *densities), rng.uniform(0, TEXTURE_SIDE)
        row += [rng.integers(TEXTURES), contrast, density, np.cos(turn), np.sin(turn), shift]
    return np.array([*row, log_uniform(rng, 0.03, 2) * (rng.random() < 0.5), log_uniform(rng, 10, 600)])
