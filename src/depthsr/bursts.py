"""A scene as a hand-held camera sees it, frame after frame."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, fill_nearest, to_float
from depthsr.core.grid import Shape, resize
from depthsr.core.limits import check_burst
from depthsr.core.randomness import displace, smooth_noise
from depthsr.sensors import Sensor

if TYPE_CHECKING:
    from depthsr.scenes import Viewpoint
    from depthsr.sensors.kinds import Device

SLIDES_SENSOR = Sensor("area", blur=0.28)  # with its cell, a point spread of 0.4 pixels
ROLL, GAIN, OFFSET, EXPOSURE = 0.02, 0.02, 0.008, 0.05  # the most, at a shake of 1.5 pixels or more
COLOR_NOISE = 2.0  # grey levels


def simulate_burst(
    depth: np.ndarray,
    color: np.ndarray,
    shape: Shape,
    rng: Generator,
    *,
    frames: int = 31,
    sensor: Sensor = SLIDES_SENSOR,
    shake: float = 1.5,
    parallax: float = 0.0,
    sway: float = 0.0,
    color_shape: Shape | None = None,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Small depth frames (float32, NaN where missing) and RGB frames, of which frame 0 is aligned with the scene.

    Each other frame is shifted by up to `shake` small pixels, and is slightly rolled, moved along the view axis and
    differently exposed. With `parallax` the camera also steps aside, so that the nearest and the farthest things move
    by up to that many small pixels, in opposite directions. With `sway`, parts of the scene move to and fro by about
    that much. The colour has the depth's `shape`, or `color_shape`.
    """
    _check(frames, shape, color_shape or shape, shake=shake, parallax=parallax, sway=sway)
    known = to_float(as_depth(depth))
    if np.isnan(known).all():
        raise ValueError("the scene's depth has no valid pixel; check the file and its unit")
    truth = fill_nearest(known)
    height, width = truth.shape
    scale, photo = width / shape[1], resize(to_rgb8(as_color(color, "color")), (height, width))
    stepper = _Stepper(truth) if parallax else None
    kernel = cv2.INTER_NEAREST if sensor.kernel == "point" else cv2.INTER_LINEAR
    bends = np.maximum(smooth_noise(rng, truth.shape, width / 5), 0) * sway * scale if sway else None
    depths, colors = [], []
    for index in range(frames):
        draws = rng.uniform(-1, 1, 10) * (index > 0)
        roll, gain, offset, exposure = draws[:4] * [ROLL, GAIN, OFFSET, EXPOSURE] * min(shake / 1.5, 1)
        seen, picture = truth, photo
        if stepper:
            source = stepper.sources(draws[4:6] * parallax * scale)
            seen, picture = truth.take(source), photo.reshape(-1, 3).take(source, axis=0)
        if bends is not None:
            down, right = (bends * np.float32(draw) for draw in draws[8:])
            seen, picture = displace(seen, down, right, kernel), displace(picture, down, right, cv2.INTER_LINEAR)
        motion = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), np.degrees(roll), 1)
        motion[:, 2] += draws[6:8] * shake * scale
        seen = cv2.warpAffine(seen, motion, (width, height), flags=kernel, borderMode=cv2.BORDER_REPLICATE)
        picture = cv2.warpAffine(picture, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)
        depths.append(sensor.capture(seen * np.float32(1 + gain) + np.float32(offset) * np.ptp(truth), shape, rng))
        colors.append(_photograph(picture, color_shape or shape, sensor.blur, 1 + exposure, rng))
    return depths, colors


def record_burst(
    view: "Viewpoint", device: "Device", shape: Shape, rng: Generator, frames: int, shake: float, parallax: float
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A device's depth frames in metres and their full-size photos, along a hand-held path whose middle is `view`.

    Over the burst, turns move the image by about `shake` of the depth's pixels, and steps by about `parallax`.
    """
    from depthsr.scenes import hand_held  # it brings Numba, which is slow to load

    _check(frames, shape, view.camera.shape, shake=shake, parallax=parallax)
    speed = 2 * view.camera.width / shape[1] / frames
    views = hand_held(view, rng, frames, turning=shake * speed, stepping=parallax * speed)
    captured = [(device.capture(each, shape, rng), each.color) for each in (views.pop(0) for _ in range(frames))]
    return [depth for depth, _ in captured], [color for _, color in captured]


def _check(frames: int, shape: Shape, color_shape: Shape, **distances: float) -> None:
    if frames < 1:
        raise ValueError(f"frames is {frames}; pass 1 or more")
    for name, distance in distances.items():
        if not 0 <= distance <= max(shape):
            raise ValueError(f"{name} is {distance}; pass a distance from 0 to the frame's size, in small pixels")
    check_burst(frames, color_shape)


def _photograph(picture: np.ndarray, shape: Shape, blur: float, exposure: float, rng: Generator) -> np.ndarray:
    if blur and shape[1] < picture.shape[1]:
        picture = cv2.GaussianBlur(picture, (0, 0), blur * picture.shape[1] / shape[1])
    small = resize(picture, shape) * np.float32(exposure)
    return (small + COLOR_NOISE * rng.standard_normal(small.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


class _Stepper:
    """Looks at a depth map from a little to one side."""

    def __init__(self, depth: np.ndarray) -> None:
        inverse_depth = 1 / depth if depth.min() > 0 else -depth
        self.shape = depth.shape
        self.order = np.argsort(inverse_depth, axis=None)  # far to near
        self.lever = 2 * (inverse_depth.ravel()[self.order] - inverse_depth.min()) / (np.ptp(inverse_depth) or 1) - 1
        self.rows, self.columns = np.divmod(self.order, depth.shape[1])

    def sources(self, step: np.ndarray) -> np.ndarray:
        """For each pixel of the new view, the flat index of the pixel that it shows."""
        rows = (self.rows + np.rint(step[0] * self.lever).astype(int)).clip(0, self.shape[0] - 1)
        columns = (self.columns + np.rint(step[1] * self.lever).astype(int)).clip(0, self.shape[1] - 1)
        ranks = np.full(self.shape, -1.0)
        np.maximum.at(ranks.ravel(), rows * self.shape[1] + columns, np.arange(self.order.size, dtype=float))
        ranks[ranks < 0] = np.inf
        while (unseen := np.isinf(ranks) | (ranks > self.order.size)).any():
            np.copyto(ranks, cv2.erode(ranks, np.ones((3, 3), np.uint8)), where=unseen)  # the farthest neighbour
        return self.order[ranks.astype(int)]
