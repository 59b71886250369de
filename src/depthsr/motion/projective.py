"""The motion of a still scene: one 4x4 matrix per frame.

Write a pixel as (x, y, 1 / depth, 1). Any rigid motion of any pinhole camera then acts on it
as a projective 4x4 matrix, which gives parallax and the change of depth along the view axis at once. Without intrinsics
all 15 degrees of freedom are fitted; with them, only the 6 of a rigid motion. Disparity is inverse depth already.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.motion.views import BOX, Reference, View, gradient, inside, match_exposure, pixel_grid

FLOW_POINTS = 700
DIRECT_POINTS = 5000
POLISH_POINTS = 40_000
DAMPING = 400.0  # holds back, to steps of about 0.05, the parameters that the frames leave open
SETTLED = 0.02  # pixels


class Projective:
    """A family of motions, and the coordinates that it acts on.

    `reciprocal` says whether inverse depth is one over the frames' values, or the values themselves. `intrinsics` is
    the 3x3 matrix of the depth's own grid, or None.
    """

    def __init__(self, reference: Reference, reciprocal: bool, intrinsics: np.ndarray | None = None) -> None:
        height, width = reference.view.raw.shape
        self.reference, self.reciprocal = reference, reciprocal
        self.center, self.radius = ((width - 1) / 2, (height - 1) / 2), max(height, width) / 2
        low, high = reference.low, max(reference.high, reference.low + 20 * reference.noise)
        ends = (1 / high, 1 / low) if reciprocal else (low, high)
        self.middle, self.spread = (ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2
        self.generators = np.eye(16)[:15].reshape(15, 4, 4)
        if intrinsics is not None:
            to_pixels = np.vstack([np.pad(intrinsics[:2], ((0, 0), (0, 1))), [0, 0, 0, 1], [0, 0, 1, 0]])
            self.from_camera = self._normalizer() @ to_pixels
            steps = [self.from_pose(twist) for twist in _twists()]
            self.generators = np.array([step / np.abs(step).max() for step in steps])

    def from_pose(self, pose: np.ndarray) -> np.ndarray:
        """The matrix of a rigid motion from a frame's camera to the reference's, given in the depth's unit."""
        return self.from_camera @ pose @ np.linalg.inv(self.from_camera)

    def lift(self, grid: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Pixels as homogeneous points of about unit size: (4, count)."""
        points = np.ones((4, depth.size), np.float32)
        for axis in (0, 1):
            points[axis] = (grid[axis].ravel() - self.center[axis]) / self.radius
        points[2] = self.inverse_depth(depth).ravel()
        return points

    def inverse_depth(self, depth: np.ndarray) -> np.ndarray:
        """From about -1 to 1 over the scene."""
        inverse_depth = 1 / np.maximum(depth, 1e-3 * self.reference.low) if self.reciprocal else depth
        return (inverse_depth - self.middle) / self.spread

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return points[:2] * self.radius + np.array(self.center, np.float32)[:, None]

    def depths(self, points: np.ndarray) -> np.ndarray:
        inverse_depth = points[2] * self.spread + self.middle
        return 1 / np.maximum(inverse_depth, 1e-6 * self.middle) if self.reciprocal else inverse_depth

    def positions(self, matrix: np.ndarray, view: View) -> np.ndarray:
        """Where each pixel of `view` lies in the reference: (2, height, width)."""
        moved = move(matrix, self.lift(pixel_grid(view.raw.shape), view.front))
        return self.pixels(moved).reshape(2, *view.raw.shape)

    def moved_depth(self, matrix: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """A frame's depth as the reference's camera would have measured it."""
        return self.depths(move(matrix, self.lift(pixel_grid(depth.shape), depth))).reshape(depth.shape)

    def parallax(self, matrix: np.ndarray) -> float:
        """About how many pixels the nearest things move against the farthest."""
        return 2 * self.radius * float(np.hypot(matrix[0, 2], matrix[1, 2]) + abs(matrix[3, 2]) / 2)

    def visible(self, matrix: np.ndarray, view: View) -> np.ndarray:
        """From 1 down to 0 beside the edges at which the frame looks behind something, where the reference cannot."""
        if self.parallax(matrix) < 0.1:
            return np.ones_like(view.depth)
        places = self.lift(pixel_grid(view.raw.shape), view.depth).reshape(4, *view.raw.shape)
        drift = (matrix[:2, 2, None, None] - places[:2] * matrix[3, 2]).astype(np.float32) * self.radius
        opening = cv2.dilate(np.maximum(-(drift * gradient(places[2])).sum(0), 0), BOX)
        return 1 / (1 + np.square(np.square(opening / 0.12)))

    def fit_flow(self, view: View, flow: np.ndarray) -> np.ndarray:
        """The matrix that best explains most of a dense flow."""
        sparse = _Sparse.of(self, view, FLOW_POINTS)
        wanted = flow[:, *sparse.where].reshape(2, -1)
        texture = (self.reference.grey or self.reference.depth).texture[sparse.where].ravel()
        weights = sparse.valid * (0.02 + np.minimum(texture / 3, 1) ** 2)
        matrix, unit = np.eye(4), np.eye(3, dtype=np.float32)[..., None] * self.radius
        for _ in range(4):
            moved = move(matrix, sparse.front)
            errors = (self.pixels(moved) - wanted) / 0.2
            robust = weights * _cauchy(np.hypot(*errors), weights > 0.1)
            rows = [_jacobian(unit[axis] / 0.2, moved) for axis in (0, 1)]
            matrix = self._step([(rows[axis], errors[axis], robust) for axis in (0, 1)]) @ matrix
        return matrix

    def refine(self, view: View, starts: list[np.ndarray]) -> tuple[np.ndarray, float]:
        """Gauss-Newton on the depth and the colour themselves, from the best of `starts`. Also returns the misfit."""
        sparse = _Sparse.of(self, view, DIRECT_POINTS)
        matrix = starts[0] if len(starts) == 1 else min(starts, key=lambda start: self._misfit(sparse, start))
        weights = self.visible(matrix, view)[sparse.where].ravel()
        for _ in range(8):
            step = self._step(
                [(rows, errors, weights * robust) for rows, errors, robust in self._terms(sparse, matrix)]
            )
            matrix = step @ matrix
            probe = sparse.front[:, ::37]
            if np.abs(move(step, probe) - probe)[:2].mean() * self.radius < SETTLED:
                break
        return matrix, self._misfit(sparse, matrix)

    def _errors(self, sparse: "_Sparse", matrix: np.ndarray) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        """Which points land on the reference, and for depth and grey, the errors in tolerances and what was hit."""
        positions = self.pixels(move(matrix, sparse.front))[:, None]
        seen = sparse.valid & inside(positions, self.reference.view.raw.shape)[0]
        hit = self.reference.depth.at(positions)[:, 0]
        errors = [((hit[0] - self.depths(move(matrix, sparse.own))) * hit[3], hit)]
        if self.reference.grey is not None and sparse.grey is not None:
            hit = self.reference.grey.at(positions)[:, 0]
            gain, offset = match_exposure(sparse.grey, hit[0], seen * _cauchy(errors[0][0], seen))
            errors.append(((hit[0] - gain * sparse.grey - offset) * hit[3], hit))
        return seen, errors

    def _misfit(self, sparse: "_Sparse", matrix: np.ndarray) -> float:
        seen, errors = self._errors(sparse, matrix)
        return float(np.mean([np.where(seen, np.log1p(np.minimum(error**2, 100)), 2) for error, _ in errors]))

    def _terms(self, sparse: "_Sparse", matrix: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        seen, errors = self._errors(sparse, matrix)
        front, own = move(matrix, sparse.front), move(matrix, sparse.own)
        rows = [self._sliding(hit, front) for _, hit in errors]
        # Taking the depth's own derivative halfway between the two frames keeps noise from shrinking the gain.
        hit = errors[0][1]
        self._add_rising(rows[0], hit[3], own, (self.depths(own) + hit[0]) / 2)
        return [(row, error, seen * _cauchy(error, seen)) for row, (error, _) in zip(rows, errors, strict=True)]

    def polish(self, matrix: np.ndarray, view: View, hit: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One step towards what each sample should read. `hit` is as `Target.at` gives it, for every pixel."""
        stride = int(np.ceil(np.sqrt(view.raw.size / POLISH_POINTS)))
        grid, hit, weights = (a[..., ::stride, ::stride] for a in (pixel_grid(view.raw.shape), hit, weights))
        front, own = (move(matrix, self.lift(grid, plane[::stride, ::stride])) for plane in (view.front, view.raw))
        hit, weights = hit.reshape(4, -1), weights.ravel()
        errors, rows = (hit[0] - self.depths(own)) * hit[3], self._sliding(hit, front)
        self._add_rising(rows, hit[3], own, hit[0])
        return self._step([(rows, errors, weights * _cauchy(errors, weights > 0.5))]) @ matrix

    def _sliding(self, hit: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The Jacobian of what the points hit, as they slide across it."""
        slopes = hit[1:] * (hit[3] * self.radius)
        slopes[2] = 0
        return _jacobian(slopes, points)

    def _add_rising(self, rows: np.ndarray, precision: np.ndarray, points: np.ndarray, depths: np.ndarray) -> None:
        """Add the Jacobian of minus the points' own depth, taken at `depths`."""
        points[2] = self.inverse_depth(depths)
        slope = precision * self.spread * (depths**2 if self.reciprocal else -1)
        rows[8:12] += slope * points
        rows[12:] -= slope * points[2] * points

    def _step(self, terms: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
        """The damped least-squares step for terms of (Jacobian, errors, weights), as a matrix to apply on the left."""
        hessian, gradient = np.zeros((16, 16)), np.zeros(16)
        for rows, errors, weights in terms:
            weighted = rows * weights
            hessian += weighted @ rows.T
            gradient += weighted @ errors
        basis = self.generators.reshape(-1, 16)
        hessian = basis @ hessian @ basis.T
        hessian += np.diag(DAMPING + 1e-5 * np.diag(hessian))
        twist = np.nan_to_num(np.linalg.solve(hessian, -basis @ gradient) @ basis).reshape(4, 4)
        twist /= max(1.0, 2 * np.abs(twist).max())
        return np.eye(4) + twist + twist @ twist / 2 + twist @ twist @ twist / 6

    def _normalizer(self) -> np.ndarray:
        matrix = np.diag([1 / self.radius, 1 / self.radius, 1 / self.spread, 1])
        matrix[:3, 3] = -np.array([*self.center, self.middle]) * np.diag(matrix)[:3]
        return matrix


@dataclass(frozen=True)
class _Sparse:
    """An even spread of a frame's pixels."""

    where: tuple[slice, slice]
    valid: np.ndarray
    front: np.ndarray
    own: np.ndarray
    grey: np.ndarray | None

    @classmethod
    def of(cls, model: Projective, view: View, count: int) -> "_Sparse":
        stride = int(np.ceil(np.sqrt(view.raw.size / count)))
        where = (np.s_[::stride], np.s_[::stride])
        grid = np.mgrid[: view.raw.shape[0] : stride, : view.raw.shape[1] : stride][::-1].astype(np.float32)
        front, own = (model.lift(grid, plane[where]) for plane in (view.front, view.depth))
        grey = None if view.grey is None else view.grey[where].ravel()
        return cls(where, view.valid[where].ravel(), front, own, grey)


def move(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a matrix to homogeneous points. One that falls behind the camera lands far outside the frame."""
    moved = matrix.astype(np.float32) @ points
    moved *= 1 / np.maximum(moved[3], 1e-3)
    return moved


def _jacobian(slopes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How a function with these slopes (3, count) at the points changes with each of a step's 16 entries."""
    rows = np.empty((4, 4, points.shape[1]), np.float32)
    np.multiply(slopes[:, None], points, out=rows[:3])
    np.multiply(-(slopes * points[:3]).sum(0), points, out=rows[3])
    return rows.reshape(16, -1)


def _cauchy(errors: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Weights that give up on errors well past both the tolerance and the typical error."""
    sample = np.abs(errors[::5][counted[::5]])
    typical = float(np.partition(sample, sample.size // 2)[sample.size // 2]) if sample.size else 0.0
    return 1 / (1 + np.square(errors / max(1.5, 2 * typical)))


def _twists() -> np.ndarray:
    """The six infinitesimal rigid motions."""
    twists = np.zeros((6, 4, 4))
    for axis in range(3):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        twists[axis, axis, 3] = twists[3 + axis, second, first] = 1
        twists[3 + axis, first, second] = -1
    return twists
