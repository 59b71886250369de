"""From whole examples to a batch of tensors."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import default_collate

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize_nearest
from depthsr.learned.models.cells import pixel_unshuffle
from depthsr.learned.models.features import sample
from depthsr.training.batches import SlidingPool
from depthsr.training.examples import Example

# (crops, side) at successive steps: large ones for wide holes, and small ones for tiny sensors and borders.
SHAPES = ([(7, 128), (5, 160)] * 3 + [(3, 208)]) * 2 + [
    (24, 64),
    (7, 128),
    (5, 160),
    (40, 32),
    (5, 160),
    (60, 16),
    (60, 8),
]
LOST_OBSTACLE = 4  # how much more a pixel counts if it is on a thin thing that the sensor saw
WIDE_HOLES = 0.06  # the share of crops that lose their middle, as to a window or a black screen
BLURRED = "bicubic", "noisy"


class Targets(NamedTuple):
    truth: Tensor  # inverse depth, as cells
    weight: Tensor  # 0 where it is unknown
    blurred: Tensor  # (N, 1, 1, 1): 1 if readings are means, so that an outline between them can be estimated


class Labelled(NamedTuple):
    """An `Example`, with `pixel_weights` in place of its truth."""

    depth: np.ndarray
    confidence: np.ndarray
    guide: np.ndarray
    inverse: np.ndarray
    weight: np.ndarray
    blurred: bool

    @classmethod
    def of(cls, example: Example) -> "Labelled":
        given = example.depth, example.confidence, example.guide
        return cls(*given, *pixel_weights(example.truth, example.depth), example.kind in BLURRED)


def batch_of(pool: SlidingPool[Labelled], multiple: int, step: int, rng: Generator) -> list[Tensor]:
    """The tensors of `Inputs`, then those of `Targets`."""
    count, side = SHAPES[step % len(SHAPES)]
    crops: list[list[Tensor]] = []
    while len(crops) < count * multiple:
        if crop := _crop(pool.draw(step, rng), side, rng):
            crops.append(crop)
    return [default_collate(list(parts))[:, 0] for parts in zip(*crops, strict=True)]  # it stacks in shared memory


def _crop(example: Labelled, side: int, rng: Generator) -> list[Tensor] | None:
    scale, room = len(example.guide) // len(example.depth), len(example.guide) - side
    if room < 0:
        return None
    top, left = rng.integers(room // scale + 1, size=2)
    mirrored, transposed = rng.random() < 0.3, rng.random() < 0.15

    def cut(image: np.ndarray, zoom: int) -> np.ndarray:
        part = image[top * zoom :, left * zoom :][: side // scale * zoom, : side // scale * zoom]
        part = cv2.flip(part, 1) if mirrored else part
        return cv2.transpose(part) if transposed else np.ascontiguousarray(part)

    depth, confidence = cut(example.depth, 1), cut(example.confidence, 1)
    if rng.random() < WIDE_HOLES:
        kept = np.ones_like(depth)
        centre, sides = rng.uniform(0.3, 0.7, 2) * len(depth), rng.uniform(0.3, 0.9, 2) * len(depth)
        corners = cv2.boxPoints((tuple(centre), tuple(sides), rng.uniform(0, 90) * rng.integers(2)))
        cv2.fillConvexPoly(kept, corners.astype(np.int32), (0,))
        depth, confidence = depth * kept, confidence * kept
    guide, inverse, weight = (cut(image, scale) for image in (example.guide, example.inverse, example.weight))
    if np.count_nonzero(depth) < min(8, depth.size) or np.count_nonzero(weight) < 0.3 * weight.size:
        return None
    inputs = sample(
        torch.from_numpy(depth)[None, None], torch.from_numpy(confidence)[None, None], torch.from_numpy(guide)[None]
    )
    planes = (pixel_unshuffle(torch.from_numpy(plane)[None, ..., None]) for plane in (inverse, weight))
    return [*inputs, *planes, torch.full((1, 1, 1, 1), float(example.blurred))]


def pixel_weights(truth: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `truth`, without holes, and how much each of its pixels counts, given the sensor's `depth`."""
    known, window = truth > 0, 4 * (len(truth) // len(depth)) + 1
    inverse = 1 / fill_nearest(np.where(known, truth, np.float32(np.nan))) if known.any() else truth + 1
    thin = cv2.morphologyEx(inverse, cv2.MORPH_TOPHAT, np.ones((window, window), np.uint8)) > 0.1 * inverse
    # Sparse readings see a thing between them too.
    readings = np.where(depth > 0, depth, cv2.erode(np.where(depth > 0, depth, np.float32(1e30)), np.ones((7, 3))))
    seen = np.abs(resize_nearest(readings, truth.shape) * inverse - 1) < 0.05
    return inverse, known * (1 + np.uint8(LOST_OBSTACLE) * (thin & seen))
