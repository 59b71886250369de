"""What happened between one frame of a video and the next."""

from typing import NamedTuple

import cv2
import numpy as np

from depthsr.motion.flow import optical_flow
from depthsr.motion.projective import Projective
from depthsr.motion.trust import NoiseCurve, mismatch
from depthsr.motion.views import BOX, Reference, View, pixel_grid

CHANGED = 7.0  # the `mismatch` past which a place shows something new
STILL = 0.3  # pixels per frame
LEAST_SHARED = 0.4  # of two frames' pixels; with less, there was a cut between them


class Change(NamedTuple):
    """For each pixel of the new frame."""

    shift: np.ndarray  # (2, height, width): the way to where it was, x first
    rise: np.ndarray  # how much its depth grew, as the camera or the thing moved along the view axis
    noise: np.ndarray
    kept: np.ndarray  # whether it shows the same thing as before


def compare(
    view: View, previous: Reference, intrinsics: np.ndarray | None = None, pose: np.ndarray | None = None
) -> Change | None:
    """None at a cut. `pose` leads from this camera to the previous one, and is used if it fits better than the flow."""
    if (view.grey is None) != (previous.grey is None):
        return None
    grid, flow = pixel_grid(view.raw.shape), optical_flow(view, previous)
    rise = _rise(view, previous, flow)
    resting, following = (mismatch(view, view.depth - rise, where, previous) for where in (grid, flow))
    # Flow is never quite zero, and following its noise would itself be flicker.
    moved = cv2.blur(following, (9, 9)) < 0.6 * cv2.blur(resting, (9, 9)) - 0.05
    texture = (previous.grey or previous.depth).texture
    moved |= np.average(np.hypot(*(flow - grid)) > STILL, weights=np.square(texture) + 1e-6) > 0.6  # the camera did
    positions, cost = np.where(moved, flow, grid), np.where(moved, following, resting)
    if pose is not None and previous.low > 0:
        model = Projective(previous, True, intrinsics)
        matrix = model.from_pose(pose)
        expected, before = model.positions(matrix, view), model.moved_depth(matrix, view.depth)
        if (pose_cost := mismatch(view, before, expected, previous)).mean() < cost.mean():
            positions, rise, cost = expected, view.depth - before, pose_cost
    if np.mean(cost < CHANGED / 2) < LEAST_SHARED:
        return None
    own = np.where(view.valid, view.raw - rise, np.float32(np.nan))
    noise = NoiseCurve.measure(previous, positions[None, :, ::2, ::2], own[None, ::2, ::2], cost[None, ::2, ::2])
    return Change(positions - grid, rise, cv2.erode(noise(view.depth), BOX), cv2.dilate(cost, BOX) < CHANGED)


def _rise(view: View, previous: Reference, flow: np.ndarray) -> np.ndarray:
    """The broad change of depth along the flow. It is zero where noise would explain it."""
    before, _, _, precision = previous.depth.at(flow)
    difference = view.depth - before
    typical = np.median(np.abs(difference[::3, ::3])) + previous.noise
    weights = view.valid * precision * (np.abs(difference) < 4 * typical)
    window = (max(view.raw.shape) // 8 | 1,) * 2
    rise = cv2.blur(weights * difference, window) / (cv2.blur(weights, window) + 1e-3 / previous.noise)
    return rise * (np.abs(rise) > 0.4 * previous.noise)
