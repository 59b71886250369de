"""From whole examples to a batch of tensors."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize_nearest
from depthsr.learned.models.cells import pixel_unshuffle
from depthsr.learned.models.features import Inputs, sample
from depthsr.training.examples import Example

# (crops, side) at successive steps: large ones for wide holes, and small ones for tiny sensors and borders.
SHAPES = ([(7, 128), (5, 160)] * 3 + [(3, 208)]) * 2 + [(24, 64), (7, 128), (5, 160), (40, 32), (5, 160), (60, 16)]
LOST_OBSTACLE = 4.0  # how much more a pixel counts if it is on a thin thing that the sensor saw
BLURRED = "bicubic", "noisy"


class Targets(NamedTuple):
    truth: Tensor  # inverse depth, as cells
    weight: Tensor  # 0 where it is unknown
    blurred: Tensor  # (N, 1, 1, 1): 1 if readings are means, so that an outline between them can be estimated


def batch_of(draw: Callable[[], Example], step: int, rng: Generator) -> tuple[Inputs, Targets]:
    count, side = SHAPES[step % len(SHAPES)]
    crops = []
    while len(crops) < count:
        if crop := _crop(draw(), side, rng):
            crops.append(crop)
    inputs, targets = ([torch.cat(parts) for parts in zip(*group, strict=True)] for group in zip(*crops, strict=True))
    return Inputs(*inputs), Targets(*targets)


def _crop(example: Example, side: int, rng: Generator) -> tuple[Inputs, Targets] | None:
    scale, room = len(example.truth) // len(example.depth), len(example.truth) - side
    if room < 0:
        return None
    top, left = rng.integers(room // scale + 1, size=2)
    mirror, transposed = (-1 if rng.random() < 0.3 else 1), rng.random() < 0.15

    def cut(image: np.ndarray, zoom: int) -> np.ndarray:
        part = image[top * zoom :, left * zoom :][: side // scale * zoom, : side // scale * zoom][:, ::mirror]
        return np.ascontiguousarray(part.swapaxes(0, 1) if transposed else part)

    depth, confidence = cut(example.depth, 1), cut(example.confidence, 1)
    guide, truth = cut(example.guide, scale), cut(example.truth, scale)
    if np.count_nonzero(depth) < 8 or np.mean(truth > 0) < 0.3:
        return None
    inverse, weight = pixel_weights(truth, depth)
    inputs = sample(
        torch.from_numpy(depth)[None, None], torch.from_numpy(confidence)[None, None], torch.from_numpy(guide)[None]
    )
    planes = (pixel_unshuffle(torch.from_numpy(plane)[None, ..., None]) for plane in (inverse, weight))
    return inputs, Targets(*planes, torch.full((1, 1, 1, 1), float(example.kind in BLURRED)))


def pixel_weights(truth: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `truth`, without holes, and how much each of its pixels counts, given the sensor's `depth`."""
    known, window = truth > 0, 4 * (len(truth) // len(depth)) + 1
    inverse = 1 / fill_nearest(np.where(known, truth, np.float32(np.nan)))
    thin = cv2.morphologyEx(inverse, cv2.MORPH_TOPHAT, np.ones((window, window), np.uint8)) > 0.1 * inverse
    seen = np.abs(resize_nearest(depth, truth.shape) * inverse - 1) < 0.05
    return inverse, known * (1 + np.float32(LOST_OBSTACLE) * (thin & seen))
