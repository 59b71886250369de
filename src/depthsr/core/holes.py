"""Which holes stay holes."""

from numbers import Real

import cv2
import numpy as np


def check_max_hole(max_hole: float | None) -> None:
    if max_hole is not None and (isinstance(max_hole, bool) or not isinstance(max_hole, Real) or not max_hole >= 0):
        raise ValueError(f"max_hole is {max_hole!r}; pass a width of 0 or more, in the input's pixels")


def unfilled(missing: np.ndarray, fill_holes: bool, max_hole: float | None) -> np.ndarray:
    """The part of a boolean map of holes that stays missing. With `max_hole`, that is the holes that are wider.

    A hole is as wide as the largest square that fits in it. The narrow gaps that lead away from a wide one are filled,
    since in sparse depth they all join up.
    """
    if max_hole is None:
        return np.zeros_like(missing) if fill_holes else missing
    side, holes = int(min(max_hole, min(missing.shape))) + 1, missing.view(np.uint8)
    wide = cv2.erode(holes, np.ones((side, side), np.uint8), borderValue=(0,))
    count, labels = cv2.connectedComponents(holes)
    is_wide = np.bincount(labels[wide > 0], minlength=count) > 0
    return is_wide.take(np.asarray(labels, np.intp)) & (cv2.dilate(wide, np.ones((2 * side + 1,) * 2, np.uint8)) > 0)
