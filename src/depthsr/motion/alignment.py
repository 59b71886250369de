"""Bring the frames of a burst onto the reference frame."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from depthsr._support.threads import thread_count
from depthsr.motion.flow import optical_flow
from depthsr.motion.projective import Projective
from depthsr.motion.trust import InlierWeights, NoiseCurve, likeness, mismatch, sharpness
from depthsr.motion.views import Reference, View, inside, match_exposure, pixel_grid, smooth, to_grey


@dataclass(frozen=True)
class Burst:
    """Checked frames of one scene, and what is known about the camera."""

    depths: np.ndarray  # (frames, height, width), float32, NaN where missing
    colors: Sequence[np.ndarray] | None  # each (height, width, channels), in the caller's dtype
    reference: int
    white: float = 255.0  # the colours' full brightness
    disparity: bool = False
    intrinsics: np.ndarray | None = None  # 3x3, for the depth's grid
    poses: Sequence[np.ndarray | None] | None = None  # from each camera to the reference's, in the depth's unit

    def view(self, index: int) -> View:
        depth = self.depths[index]
        grey = None if self.colors is None else to_grey(self.colors[index], depth.shape, self.white)
        return View.of(depth, grey, self.disparity)


@dataclass(frozen=True)
class Alignment:
    """Every frame's samples, as the reference's camera would have seen them."""

    positions: np.ndarray  # (frames, 2, height, width): x and y on the reference's grid
    depths: np.ndarray  # (frames, height, width), NaN where missing
    agreement: np.ndarray  # (frames, height, width), from 0 to 1: how well each sample fits the reference frame
    color_agreement: np.ndarray  # the same, but a hole or a wild reading in the depth does not spoil the colour
    visible: np.ndarray  # from 0 to 1: low where parallax lets a frame see what the reference cannot
    moving: np.ndarray  # True where a sample follows the flow, and not the camera
    noise: NoiseCurve
    model: Projective | None
    matrices: dict[int, np.ndarray]  # the camera's motion, by frame


def align(
    burst: Burst, *, flow_only: bool = False, occlusion: bool = True, tick: Callable[[], None] = lambda: None
) -> Alignment:
    """Find each frame's motion, and weigh its samples. `tick` is called once for each frame.

    `flow_only` uses optical flow with one gain and offset per frame, and no model of the camera's motion.
    Without `occlusion`, every sample that lands on the reference's grid has full weight.
    """
    count = len(burst.depths)
    reference = Reference(burst.view(burst.reference))
    others = [k for k in range(count) if k != burst.reference and not np.isnan(burst.depths[k]).all()]
    model = None if flow_only or not others else _choose_model(burst, reference, others)
    positions = np.tile(pixel_grid(burst.depths.shape[1:]), (count, 1, 1, 1))
    depths, costs, focus = burst.depths.copy(), np.zeros_like(burst.depths), np.ones(count, np.float32)
    visible, moving, matrices = np.ones_like(depths), np.zeros(depths.shape, bool), {}

    def follow(indices: list[int]) -> None:
        """Walk away from the reference, so that each frame can start from its neighbour's motion."""
        matrix = np.eye(4)
        for k in indices:
            view = burst.view(k)
            if model is None:
                positions[k], moved, costs[k] = _by_flow(view, reference)
            else:
                pose = burst.poses[k] if burst.poses else None
                matrix, flow = _camera_motion(model, view, matrix, None if pose is None else model.from_pose(pose))
                positions[k], costs[k], moving[k] = _by_model(model, view, matrix, flow)
                moved, matrices[k] = model.moved_depth(matrix, view.raw), matrix
                visible[k] = model.visible(matrix, view) if occlusion else 1
            depths[k] = np.where(view.valid, moved, np.nan)
            focus[k] = min(1, sharpness(view, positions[k], reference) / 0.85) ** 7 if occlusion else 1
            tick()

    sides = [k for k in others if k > burst.reference], [k for k in reversed(others) if k < burst.reference]
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(follow, sides))
    noise = NoiseCurve.measure(reference, positions[others], depths[others], costs[others])
    agreement, color_agreement = np.zeros_like(depths), np.zeros_like(depths)
    inlier_weights = InlierWeights(reference, noise)
    for k in (burst.reference, *others):
        color_agreement[k] = inside(positions[k], depths.shape[1:])
        agreement[k] = color_agreement[k] * ~np.isnan(depths[k])
        if occlusion and k != burst.reference:
            agreement[k] = inlier_weights(positions[k], depths[k], costs[k]) * focus[k]
            color_agreement[k] *= likeness(costs[k]) * focus[k] * agreement[k].any()
    for _ in range(count - len(others)):
        tick()
    return Alignment(positions, depths, agreement, color_agreement, visible, moving, noise, model, matrices)


def _choose_model(burst: Burst, reference: Reference, others: list[int]) -> Projective:
    """Parallax follows one over depth, but some maps hold another measure of distance. A few frames tell which."""
    if burst.disparity or reference.low <= 0:
        return Projective(reference, False, burst.intrinsics if burst.disparity else None)
    if burst.intrinsics is not None:
        return Projective(reference, True, burst.intrinsics)
    models, misfits = [Projective(reference, True), Projective(reference, False)], np.zeros(2)
    for k in sorted(others, key=lambda k: abs(abs(k - burst.reference) - 4))[:3]:
        view = burst.view(k)
        flow = optical_flow(view, reference)
        misfits += [model.refine(view, [np.eye(4), model.fit_flow(view, flow)])[1] for model in models]
    return models[int(misfits.argmin())]


def _camera_motion(
    model: Projective, view: View, neighbour: np.ndarray, given: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The frame's matrix and its dense flow. A given pose is only a start, so a wrong one does no harm."""
    starts = [np.eye(4), neighbour] if given is None else [np.eye(4), neighbour, given]
    expected = model.positions(starts[-1], view)
    # Flow finds a short way unaided, and a shaking camera's last position would only mislead it.
    far = np.abs(expected - pixel_grid(view.raw.shape))[:, ::8, ::8].mean() > 0.025 * max(view.raw.shape)
    flow = optical_flow(view, model.reference, expected if far else None)
    return model.refine(view, [*starts, model.fit_flow(view, flow)])[0], flow


def _by_model(
    model: Projective, view: View, matrix: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions and mismatch under the camera's motion, or under the flow where that fits far better; and where."""
    positions, smoothed = model.positions(matrix, view), model.moved_depth(matrix, view.depth)
    cost = mismatch(view, smoothed, positions, model.reference)
    moving = cost > 3
    if moving.any():
        flow_cost = mismatch(view, smoothed, flow, model.reference)
        moving &= flow_cost < 0.4 * cost
        positions, cost = np.where(moving, flow, positions), np.where(moving, flow_cost, cost)
    return positions, cost, moving


def _by_flow(view: View, reference: Reference) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions, depths and mismatch under the slides' model: optical flow, and one gain and offset."""
    positions = np.stack([smooth(axis, 2) for axis in optical_flow(view, reference) - pixel_grid(view.raw.shape)])
    positions += pixel_grid(view.raw.shape)
    hit = reference.depth.at(positions)
    seen = view.valid & inside(positions, view.raw.shape) & (hit[3] > 0)
    gain, offset = 1.0, float(np.median((hit[0] - view.depth)[seen])) if seen.any() else 0.0
    for _ in range(2):
        weights = seen / (1 + np.square((hit[0] - gain * view.depth - offset) * hit[3] / 3))
        gain, offset = match_exposure(view.depth, hit[0], weights)
    return positions, gain * view.raw + offset, mismatch(view, gain * view.depth + offset, positions, reference)
