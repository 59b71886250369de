"""Cutting square patches from an image, and merging them back. A patch is a row, placed by its top-left corner."""

import cv2
import numpy as np

from depthsr._support.compiled import kernel


def occupied(marks: np.ndarray, size: int) -> np.ndarray:
    """For each corner at which a whole patch fits, whether that patch holds a True."""
    spread = cv2.dilate(marks.view(np.uint8), np.ones((size, size), np.uint8), anchor=(0, 0))
    return spread[: 1 - size, : 1 - size].view(bool)


def cut(image: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    """The patches with the given corners."""
    windows = np.lib.stride_tricks.sliding_window_view(image, (size, size))
    return windows[rows, columns].reshape(len(rows), size * size)


@kernel
def paste(total: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int, patches: np.ndarray) -> None:
    """Add the patches onto `total`: the adjoint of `cut`."""
    for n in range(len(rows)):
        for y in range(size):
            line, values = total[rows[n] + y, columns[n] :], patches[n, y * size :]
            for x in range(size):
                line[x] += values[x]


def taper(size: int) -> np.ndarray:
    """Weights along a patch's side. A patch knows most about its middle, so that counts most where patches overlap."""
    return cv2.getGaussianKernel(size, size / 3.6, cv2.CV_32F).ravel()


def overlap(shape: tuple[int, ...], window: np.ndarray, stride: int) -> np.ndarray:
    """The total weight on each pixel, when a patch weighted by outer(window, window) starts at every `stride`."""
    starts = (np.arange(length - len(window) + 1) % stride == 0 for length in shape)
    return np.outer(*(np.convolve(start, window).astype(np.float32) for start in starts))
