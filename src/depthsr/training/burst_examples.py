"""What the fusion network learns from: hand-held cameras in rooms, and the blurred, noisy bursts of the literature."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.bursts import simulate_burst
from depthsr.core.grid import Shape, resize, resize_nearest
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.motion.alignment import Burst
from depthsr.scenes import Viewpoint, generate_room, generate_scene, hand_held
from depthsr.scenes.viewpoints import SKY
from depthsr.sensors import Sensor
from depthsr.sensors.kinds import KINDS
from depthsr.sensors.structured_light import StructuredLight
from depthsr.training.guides import photographed

SIDE = 240
KIND_SHARES = {"structured-light": 0.5, "active-stereo": 0.06, "tof": 0.1, "phone": 0.06, "point": 0.22, "noisy": 0.06}
SCALES = 5, 5, 5, 5, 4, 4, 4, 3, 2, 6, 1


def random_burst(rng: Generator) -> tuple[np.ndarray, Burst]:
    """The truth as the reference frame saw it, with 0 where it is unknown, and the burst."""
    while True:
        scale = int(rng.choice(SCALES))
        truth, burst = _recorded(rng, scale) if rng.random() < 0.5 else _blurred(rng, 4 if scale > 3 else scale)
        if rng.random() < 0.25:  # a hole that the other frames can fill
            own = burst.depths[burst.reference]
            own[smooth_noise(rng, own.shape, log_uniform(rng, 3, 20)) > rng.uniform(0.7, 1.5)] = np.nan
        if np.isfinite(burst.depths[burst.reference]).mean() > 0.4:
            return truth, burst


def _recorded(rng: Generator, scale: int) -> tuple[np.ndarray, Burst]:
    view, small = _zoomed_room(rng), (SIDE // scale,) * 2
    count, speed = round(log_uniform(rng, 3, 30 if scale > 2 else 8)), log_uniform(rng, 0.05, 3)
    speed *= rng.random() > 0.2  # a tripod
    views = hand_held(view, rng, count, turning=speed, stepping=speed * rng.uniform(0, 1))
    device = KINDS[str(rng.choice(list(KIND_SHARES), p=list(KIND_SHARES.values())))].random(rng, view)
    if isinstance(device, StructuredLight):  # more frames cannot show a bias, so the network would guess at one
        device = replace(device, fattening=0)
    depths, colors = np.array([device.capture(each, small, rng) for each in views]), [each.color for each in views]
    truth = np.where(view.depth < SKY / 2, view.depth, np.float32(0))
    if rng.random() < 0.3:
        truth = _with_passer(rng, depths, colors, truth)
    # The photo is taken a little before or after its depth, and the two are calibrated a little apart.
    lag, bias = rng.uniform(0, 0.7) * min(speed, 2), rng.normal(0, 0.7, 2) * (rng.random() < 0.6)
    size, look = (SIDE, SIDE) if rng.random() < 0.8 else small, int(rng.integers(2**31))
    moved = (_shifted(color, bias + rng.normal(0, lag, 2)) for color in colors)
    photos = [resize(photographed(np.random.default_rng(look), color, 0.3), size) for color in moved]
    intrinsics = view.camera.resized(small).matrix if rng.random() < 0.3 else None
    poses = [_tracked(rng, view, each) for each in views] if intrinsics is not None and rng.random() < 0.6 else None
    return truth, Burst(depths, photos if rng.random() < 0.88 else None, count // 2, intrinsics=intrinsics, poses=poses)


def _zoomed_room(rng: Generator) -> Viewpoint:
    """A part of a real frame shows only a part of a room."""
    view, zoom = generate_room(rng, (SIDE, SIDE)), log_uniform(rng, 1, 2.5)
    closer = view.moved((0, 0, 0), camera=replace(view.camera, fx=zoom * view.camera.fx, fy=zoom * view.camera.fy))
    return closer if np.percentile(closer.depth, 60) < SKY / 2 else view


def _shifted(color: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(color, np.column_stack([np.eye(2), shift]), (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)


def _tracked(rng: Generator, reference: Viewpoint, view: Viewpoint) -> np.ndarray:
    """The motion to the reference, as a tracker that may be well off reports it."""
    error = log_uniform(rng, 0.0003, 0.05)
    return np.linalg.solve(reference.pose, view.moved(*rng.normal(0, error, (2, 3))).pose)


def _with_passer(rng: Generator, depths: np.ndarray, colors: list[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """Draw something that crosses the view at its own speed into the frames, and return the middle one's truth."""
    distance = np.float32(np.median(truth) * rng.uniform(0.3, 0.9) + 0.01)
    centre, sides, angle = rng.uniform(0.2, 0.8, 2) * SIDE, rng.uniform(0.03, 0.45, 2) * SIDE, rng.uniform(0, 90)
    velocity, noise = rng.normal(0, log_uniform(rng, 0.2, 10), 2), log_uniform(rng, 0.0005, 0.01)
    paint, angle = rng.integers(0, 256, 3, np.uint8), angle * (rng.random() < 0.6)
    for index, depth in enumerate(depths):
        corners = cv2.boxPoints((tuple(centre + velocity * (index - len(depths) // 2)), tuple(sides), angle))
        inside = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), corners.round().astype(np.int32), (1,)) > 0
        seen = resize_nearest(inside, depth.shape)
        depth[seen] = distance * rng.normal(1, noise, seen.sum())
        colors[index] = np.where(inside[..., None], paint, colors[index])
        truth = np.where(inside, distance, truth) if index == len(depths) // 2 else truth
    return truth


def _blurred(rng: Generator, scale: int) -> tuple[np.ndarray, Burst]:
    scene = generate_scene(rng, (SIDE, SIDE)) if rng.random() < 0.4 else generate_room(rng, (SIDE, SIDE))
    inverse, small = 1 / scene.depth, (SIDE // scale,) * 2
    truth = (1 + log_uniform(rng, 0.2, 2) - (inverse - inverse.min()) / (np.ptp(inverse) + 1e-9)).astype(np.float32)
    faults = log_uniform(rng, 0.005, 0.05) * (rng.random() < 0.3)
    sensor = Sensor("area", rng.uniform(0.05, 0.45), log_uniform(rng, 0.005, 0.035), outliers=faults, missing=faults)
    frames = int(rng.integers(20, 36)) if rng.random() < 0.55 and scale > 2 else round(log_uniform(rng, 2, 5 * scale))
    color_shape: Shape | None = (SIDE, SIDE) if rng.random() < 0.25 else None
    depths, colors = simulate_burst(
        truth,
        photographed(rng, scene.color, 0.15),
        small,
        rng,
        frames=frames,
        sensor=sensor,
        shake=log_uniform(rng, 0.05, 1) if rng.random() < 0.1 else 1.5,
        parallax=rng.uniform(0.3, 4) if rng.random() < 0.45 else 0,
        sway=log_uniform(rng, 0.2, 3) if rng.random() < 0.12 else 0,
        color_shape=color_shape,
    )
    return truth, Burst(np.array(depths), colors if rng.random() < 0.85 else None, reference=0)
