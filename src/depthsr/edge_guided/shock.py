"""The complex shock filter of Gilboa, Sochen and Zeevi (2002).

    I_t = -(2/pi) atan(a Im(I) / theta) |grad I| + lambda exp(i theta) I_nn + I_tt

n runs across the edge and t along it. The imaginary part grows into a smoothed second derivative, which tells the
shock term on which side of an edge a pixel lies.
"""

import math
from functools import partial

import numpy as np

from depthsr._support.compiled import in_blocks, kernel

TIME_STEP = np.float32(0.2)
STEEPNESS = np.float32(0.4)  # a, for depth on a scale of 0 to 255
THETA = math.pi / 1000
COS, SIN = np.float32(math.cos(THETA)), np.float32(math.sin(THETA))
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)  # a bare number would turn the loops to float64
BAND = 128  # rows filtered together, so that they stay in the cache for all steps


def shock_filter(image: np.ndarray, steps: int, across: float) -> np.ndarray:
    """Straighten the jagged edges of a float32 image, and sharpen them if `across` (lambda) is above 0."""
    result = np.empty_like(image)
    in_blocks(partial(_filter_band, image, steps, np.float32(across), result), len(image), BAND)
    return result


def _filter_band(image: np.ndarray, steps: int, across: np.float32, out: np.ndarray, start: int, stop: int) -> None:
    top = max(start - steps, 0)  # each step reaches one row further
    band = image[top : stop + steps]
    now, later = np.zeros((2, 2, band.shape[0] + 2, band.shape[1] + 2), np.float32)
    now[0, 1:-1, 1:-1] = band
    for _ in range(steps):
        now[:, 0], now[:, -1] = now[:, 1], now[:, -2]
        now[:, :, 0], now[:, :, -1] = now[:, :, 1], now[:, :, -2]
        _step(now[0], now[1], across, later[0], later[1])
        now, later = later, now
    out[start:stop] = now[0, 1 + start - top : 1 + stop - top, 1:-1]


@kernel
def _step(real: np.ndarray, imag: np.ndarray, across: np.float32, new_real: np.ndarray, new_imag: np.ndarray) -> None:
    for y in range(real.shape[0] - 2):
        r0, r1, r2, i0, i1, i2 = real[y], real[y + 1], real[y + 2], imag[y], imag[y + 1], imag[y + 2]
        out_real, out_imag = new_real[y + 1], new_imag[y + 1]
        for x in range(real.shape[1] - 2):
            left, right = r1[x + 1] - r1[x], r1[x + 2] - r1[x + 1]
            up, down = r1[x + 1] - r0[x + 1], r2[x + 1] - r1[x + 1]
            gx, gy = left + right, up + down
            scale = ONE / (gx * gx + gy * gy + np.float32(1e-6))
            xx, yy, xy = gx * gx * scale, gy * gy * scale, HALF * gx * gy * scale

            real_xx, real_yy = right - left, down - up
            real_xy = r2[x + 2] + r0[x] - r2[x] - r0[x + 2]
            imag_xx, imag_yy = i1[x] + i1[x + 2] - i1[x + 1] - i1[x + 1], i0[x + 1] + i2[x + 1] - i1[x + 1] - i1[x + 1]
            imag_xy = i2[x + 2] + i0[x] - i2[x] - i0[x + 2]
            real_nn, real_tt = xx * real_xx + xy * real_xy + yy * real_yy, yy * real_xx - xy * real_xy + xx * real_yy
            imag_nn, imag_tt = xx * imag_xx + xy * imag_xy + yy * imag_yy, yy * imag_xx - xy * imag_xy + xx * imag_yy

            slope = np.sqrt(_minmod(left, right) ** 2 + _minmod(up, down) ** 2)
            shock = _soft_sign(np.float32(STEEPNESS / THETA) * i1[x + 1]) * slope
            out_real[x + 1] = r1[x + 1] + TIME_STEP * (across * (COS * real_nn - SIN * imag_nn) + real_tt - shock)
            out_imag[x + 1] = i1[x + 1] + TIME_STEP * (across * (SIN * real_nn + COS * imag_nn) + imag_tt)


@kernel
def _minmod(a: np.float32, b: np.float32) -> np.float32:
    return max(min(a, b), ZERO) + min(max(a, b), ZERO)


@kernel
def _soft_sign(v: np.float32) -> np.float32:
    """(2/pi) atan(v) to within 0.002, in a form that the compiler can vectorise."""
    size, bend = abs(v), np.float32(0.596227)
    return v * (bend + size) / (ONE + (bend + bend + size) * size)
