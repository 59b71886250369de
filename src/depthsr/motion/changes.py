"""What happened between one frame of a video and the next."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.motion.flow import optical_flow
from depthsr.motion.trust import NoiseCurve, mismatch
from depthsr.motion.views import BOX, Reference, View, pixel_grid

CHANGED = 7.0  # the `mismatch` past which a place shows something new
STILL = 0.3  # pixels per frame


@dataclass(frozen=True)
class Change:
    """For each pixel of the new frame."""

    shift: np.ndarray  # (height, width, 2): the way to where it was, x first
    rise: np.ndarray  # how much its depth grew, as the camera or the thing moved along the view axis
    noise: np.ndarray
    kept: np.ndarray  # whether it shows the same thing as before
    # Where it is also in the same place, the range of depths within a pixel of it. Elsewhere an empty range.
    lowest: np.ndarray
    highest: np.ndarray


def compare(view: View, previous: Reference) -> Change | None:
    """None at a cut, where the frames have too little in common."""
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
    kept = cv2.dilate(cost, BOX) < CHANGED
    if np.mean(cost < CHANGED / 2) < 0.4:
        return None
    own = np.where(view.valid, view.raw - rise, np.float32(np.nan))
    noise = NoiseCurve.measure(previous, positions[None, :, ::2, ::2], own[None, ::2, ::2], cost[None, ::2, ::2])
    shift = positions - grid
    level, still = noise(view.depth), kept & (np.hypot(*shift) < STILL)
    lowest = np.where(still, cv2.erode(view.raw, BOX) - 6 * level, np.float32(np.inf))
    return Change(np.dstack(list(shift)), rise, level, kept, lowest, cv2.dilate(view.raw, BOX) + 6 * level)


def _rise(view: View, previous: Reference, flow: np.ndarray) -> np.ndarray:
    """The broad change of depth along the flow. It is zero where noise would explain it."""
    before, _, _, precision = previous.depth.at(flow)
    difference = view.depth - before
    typical = np.median(np.abs(difference[::3, ::3])) + previous.noise
    weights = view.valid * precision * (np.abs(difference) < 4 * typical)
    window = (max(view.raw.shape) // 8 | 1,) * 2
    rise = cv2.blur(weights * difference, window) / (cv2.blur(weights, window) + 1e-3 / previous.noise)
    return rise * (np.abs(rise) > 0.4 * previous.noise)
