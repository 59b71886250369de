"""A second look at parallax, once there is a sharp estimate of the scene to see it from.

A small frame cannot tell how near a thin thing is, or which of its samples show what the reference could not see.
Drawing the estimate from each frame's viewpoint tells both.
"""

from dataclasses import replace

import cv2
import numpy as np

from depthsr._support.compiled import in_blocks, kernel
from depthsr.core.grid import resize_nearest
from depthsr.motion.alignment import Alignment, Burst
from depthsr.motion.projective import Projective, move
from depthsr.motion.views import BOX, gradient, look_up, pixel_grid, smooth

NOTICEABLE = 0.25  # pixels of parallax between the nearest and the farthest things
DRAWN_PIXELS = 400_000  # the estimate is drawn at up to 4 times the frames' size, and less if that would pass this


def revisit(burst: Burst, alignment: Alignment, estimate: np.ndarray, blur: float) -> bool:
    """Improve the alignment in place, given the large `estimate` and the sensor's `blur`. False without parallax."""
    model, positions, visible, matrices = alignment.model, alignment.positions, alignment.visible, alignment.matrices
    frames = [k for k, matrix in matrices.items() if model and model.parallax(matrix) > NOTICEABLE]
    if model is None or not frames:
        return False
    scene = _Scene(model, estimate, max(blur, 0.25))

    def look(index: int, _: int) -> None:
        k = frames[index]
        front, unseen, expected = scene.seen_by(matrices[k])
        view, still = burst.view(k), ~alignment.moving[k]
        view = replace(view, front=np.where(unseen < 0.5, front, view.front))
        where = model.positions(matrices[k], view)
        # The solver moves all of a sample with its nearest surface. That is wrong where others slide behind it.
        hit, precision = scene.blurred_at(where), 1 / alignment.noise(expected)
        slide = (expected - hit[..., 0]) * precision
        weights = 1 / (1 + np.square(unseen / 0.03)) / (1 + np.square(slide / 0.7))
        hit = np.array([expected, hit[..., 1], hit[..., 2], precision])
        matrices[k] = model.polish(matrices[k], view, hit, weights * alignment.agreement[k] * still)
        np.copyto(positions[k], model.positions(matrices[k], view), where=still)
        np.copyto(visible[k], weights, where=still)

    in_blocks(look, len(frames), 1)
    # Narrow gaps look different from every side, and only the reference sees them as the result must show them.
    others = (visible.sum(0) - visible[burst.reference]) / (len(visible) - 1)
    visible[burst.reference] = 1 + 0.25 * len(visible) * np.square(1 - others)
    return True


class _Scene:
    """The estimate, ready to be drawn from other viewpoints."""

    def __init__(self, model: Projective, estimate: np.ndarray, blur: float) -> None:
        height, width = self.small = model.reference.view.raw.shape
        scale = int(np.clip(np.sqrt(DRAWN_PIXELS / (height * width)), 2, 4))
        if estimate.shape[1] > scale * width:
            estimate = resize_nearest(estimate, (scale * height, scale * width))
        self.model, self.shape = model, estimate.shape
        self.scales = np.array([self.shape[1] / width, self.shape[0] / height], np.float32)
        self.sigma = blur * float(self.scales[0])
        self.inverse_depth = model.inverse_depth(estimate)
        # Heights above the farthest point, so that 0 can stand for "nothing drawn here".
        self.flip = 1 if model.reference.view.disparity else -1
        self.floor = float((self.flip * estimate).min()) - model.reference.noise
        self.heights = self.flip * estimate - self.floor
        blurred = smooth(estimate, self.sigma)
        self.blurred = cv2.merge([blurred, *(gradient(blurred) * self.scales[:, None, None])])
        self.disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.5 * float(self.scales[0])) + 1,) * 2)
        self.to_large = np.diag([*(self.scales * model.radius), 1, 1]).astype(float)
        self.to_large[:2, 3] = (np.array(self.shape[::-1]) - 1) / 2

    def blurred_at(self, positions: np.ndarray) -> np.ndarray:
        return look_up(self.blurred, self._enlarged(positions))

    def seen_by(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each sample of a frame: its nearest surface, the share of it that the reference missed, and its value."""
        model, inverse = self.model, np.linalg.inv(matrix)
        # Only the parallax is drawn. The rest of the motion moves a plane, and is applied when the drawing is sampled.
        shear = self.to_large @ (np.eye(4) - np.outer(matrix[:, 2], inverse[2])) @ np.linalg.inv(self.to_large)
        drawn = _draw(self.heights, self.inverse_depth, shear.astype(np.float32))
        np.copyto(
            drawn, cv2.morphologyEx(drawn, cv2.MORPH_CLOSE, BOX), where=drawn == 0
        )  # cracks in stretched surfaces
        plane = model.lift(pixel_grid(self.small), np.ones(self.small, np.float32))
        plane[2] = 0
        on_plane = model.pixels(move(matrix, plane)).reshape(2, *self.small)
        at = self._enlarged(on_plane)
        seen = look_up(smooth((drawn > 0).astype(np.float32), self.sigma), at)
        expected = look_up(smooth(drawn, self.sigma), at) / np.maximum(seen, 1e-3)
        front = look_up(cv2.dilate(drawn, self.disc), at, cv2.INTER_NEAREST)
        front = model.depths(move(inverse, model.lift(on_plane, self.flip * (front + self.floor)))).reshape(self.small)
        return front, 1 - seen, self.flip * (expected + self.floor)

    def _enlarged(self, positions: np.ndarray) -> np.ndarray:
        return (positions + 0.5) * self.scales[:, None, None] - 0.5


@kernel
def _draw(heights: np.ndarray, inverse_depth: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Move each pixel (x, y, inverse depth, 1) by the matrix. Where several land on one, the highest wins."""
    rows, columns = heights.shape
    drawn, targets = np.zeros(rows * columns + 1, np.float32), np.empty(columns, np.uint32)
    m, half = matrix, np.float32(0.5)
    for y in range(rows):
        near, row = inverse_depth[y], np.float32(y)
        for x in range(columns):
            column = np.float32(x)
            w = np.float32(1) / max(m[3, 0] * column + m[3, 1] * row + m[3, 2] * near[x] + m[3, 3], np.float32(1e-3))
            u = (m[0, 0] * column + m[0, 1] * row + m[0, 2] * near[x] + m[0, 3]) * w + half
            v = (m[1, 0] * column + m[1, 1] * row + m[1, 2] * near[x] + m[1, 3]) * w + half
            lands = (u >= 0) & (u < columns) & (v >= 0) & (v < rows)
            targets[x] = np.int32(v) * columns + np.int32(u) if lands else rows * columns
        for x in range(columns):
            drawn[targets[x]] = max(drawn[targets[x]], heights[y, x])
    return drawn[:-1].reshape(rows, columns)
