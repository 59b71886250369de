"""How close a result is to the truth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import Camera, fit_camera
from depthsr.core.depth import as_depth, fill_nearest, to_float
from depthsr.core.grid import describe

BAD = 0.03  # of the true distance
WORST = 0.5  # of it: `relative_error` counts no more, or a few wild pixels would decide it
FLYING_RADIUS = 4  # pixels within which a true surface counts as nearby
FLYING_TOLERANCES = 4  # how many tolerances from every such surface a flying pixel is
SSIM_RADIUS = 5
SSIM_BAND = 64  # rows taken together, so that they stay in the cache


@dataclass(frozen=True)
class Scores:
    """Errors over the pixels where the truth is known. `rmse` and `mae` are in the maps' unit, `psnr` in dB."""

    rmse: float
    mae: float
    psnr: float
    ssim: float
    percent_error: float  # percent of pixels that are missing or off by more than the tolerance
    flying: float  # percent of pixels that lie on no true surface nearby
    missing: float  # percent of pixels that the result lacks
    relative_error: float = math.nan  # the mean error in percent of the true distance, each pixel's up to 50
    percent_bad: float = math.nan  # percent of pixels that are missing or off by over 3% of the true distance
    normal_error: float = math.nan  # the mean angle between the normals in degrees, away from steps. Needs a camera


def evaluate(
    result: ArrayLike,
    truth: ArrayLike,
    *,
    peak: float | None = None,
    tolerance: float | None = None,
    border: int = 0,
    camera: Camera | None = None,
) -> Scores:
    """Score `result` against `truth`, two maps of one size and unit.

    Pixels missing from the truth are left out. Pixels missing from the result are not: each counts towards `missing`
    and `percent_error`, and the other scores see the nearest valid value in its place.

    Args:
        peak: the range that PSNR and SSIM refer to. By default 255 for 8-bit truth, else the truth's own range.
        tolerance: the largest error that `percent_error` accepts. By default `peak / 255`, one grey level.
        border: pixels left out on each side.
        camera: the intrinsics, for any size of this view. Without them `normal_error` is NaN.

    >>> scores = evaluate([[1000, 2100]], [[1000, 2000]])
    >>> scores.mae, scores.percent_bad
    (50.0, 50.0)
    """
    stored = as_depth(truth, "truth")
    expected, actual = to_float(stored), to_float(as_depth(result, "result"))
    if actual.shape != expected.shape:
        raise ValueError(
            f"the result is {describe(actual.shape)} and the truth is {describe(expected.shape)}; "
            "enlarge the result to the truth's size first"
        )
    scored = _scored_pixels(expected, border)
    holes = np.isnan(actual)
    if holes.all():
        raise ValueError("the result has no valid pixel: all are 0, NaN, inf or 65535; check the file and its unit")
    if peak is None:
        known = expected[scored]
        peak = 255.0 if stored.dtype == np.uint8 else float(np.ptp(known)) or abs(float(known[0]))
    if tolerance is None:
        tolerance = peak / 255
    if not (0 < peak < math.inf and 0 <= tolerance < math.inf):
        raise ValueError(f"peak is {peak} and tolerance is {tolerance}; pass positive numbers in the maps' unit")

    actual = fill_nearest(actual)
    error = np.abs(actual[scored] - expected[scored].astype(np.float64))
    rmse = math.sqrt(np.mean(error**2))
    return Scores(
        rmse=rmse,
        mae=float(error.mean()),
        psnr=20 * math.log10(peak / rmse) if rmse else math.inf,
        ssim=_mean_similarity(actual, expected, scored, peak),
        percent_error=100 * float(np.mean((error > tolerance) | holes[scored])),
        flying=100 * _count_flying(actual, expected, scored, FLYING_TOLERANCES * tolerance) / error.size,
        missing=100 * float(holes[scored].mean()),
        relative_error=relative_error(actual[scored], expected[scored]),
        percent_bad=100 * float(np.mean((error > BAD * np.abs(expected[scored])) | holes[scored])),
        normal_error=_normal_error(actual, expected, scored, camera) if camera else math.nan,
    )


def relative_error(result: np.ndarray, truth: np.ndarray) -> float:
    """In percent, over the pixels where neither is NaN."""
    return 100 * float(np.nanmean(np.abs(result / truth - 1).clip(max=WORST)))


def _normal_error(result: np.ndarray, truth: np.ndarray, scored: np.ndarray, camera: Camera) -> float:
    """Over the pixels whose 5×5 neighbourhood is known, and lies within 3%: elsewhere a normal means nothing."""
    camera, window = fit_camera(camera, (truth.shape[0], truth.shape[1])), np.ones((5, 5), np.uint8)
    whole = np.nan_to_num(truth)
    smooth = scored & (cv2.morphologyEx(whole, cv2.MORPH_GRADIENT, window) < BAD * np.abs(whole))
    if not smooth.any() or min(truth.shape) < 2:
        return math.nan
    ours, true = (
        np.cross(*(slope[smooth].astype(float) for slope in np.gradient(camera.back_project(depth), axis=(0, 1))))
        for depth in (result, whole)
    )
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(ours, true), axis=1), np.sum(ours * true, 1))).mean())


def _scored_pixels(truth: np.ndarray, border: int) -> np.ndarray:
    if not 0 <= 2 * border < min(truth.shape):
        raise ValueError(f"border is {border}; for {describe(truth.shape)}, pass 0 to {(min(truth.shape) - 1) // 2}")
    inner = np.s_[border : truth.shape[0] - border, border : truth.shape[1] - border]
    scored = np.zeros(truth.shape, bool)
    scored[inner] = ~np.isnan(truth[inner])
    if not scored.any():
        raise ValueError("the truth has no valid pixel to score: all are 0, NaN, inf or 65535; check the file")
    return scored


def _mean_similarity(result: np.ndarray, truth: np.ndarray, scored: np.ndarray, peak: float) -> float:
    """SSIM with Wang's Gaussian window. scikit-image's gives the same, but takes 1.3 GB at 4K and far longer."""
    # Both maps take the same values where the truth is unknown, so that those pixels add no error to their neighbours.
    whole = fill_nearest(truth)
    result, total = np.where(np.isnan(truth), whole, result), 0.0
    for start in range(0, len(truth), SSIM_BAND):
        top, stop = max(start - SSIM_RADIUS, 0), start + SSIM_BAND
        x, y = (np.divide(image[top : stop + SSIM_RADIUS], peak, dtype=np.float64) for image in (result, whole))
        mean_x, mean_y, squares, products = (
            cv2.GaussianBlur(image, (2 * SSIM_RADIUS + 1,) * 2, 1.5, borderType=cv2.BORDER_REFLECT)
            for image in (x, y, x * x + y * y, x * y)
        )
        shared, own = 2 * mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
        similarity = (
            (shared + 0.01**2) * (2 * products - shared + 0.03**2) / ((own + 0.01**2) * (squares - own + 0.03**2))
        )
        total += similarity[start - top : stop - top][scored[start:stop]].sum()
    return float(total / np.count_nonzero(scored))


def _count_flying(result: np.ndarray, truth: np.ndarray, scored: np.ndarray, gap: float) -> int:
    rows, columns = np.nonzero(scored & (np.abs(result - truth) > gap))
    values, padded = result[rows, columns], np.pad(truth, FLYING_RADIUS, constant_values=np.nan)
    for down, right in np.ndindex(2 * FLYING_RADIUS + 1, 2 * FLYING_RADIUS + 1):
        afloat = ~(np.abs(padded[rows + down, columns + right] - values) <= gap)
        rows, columns, values = rows[afloat], columns[afloat], values[afloat]
    return values.size
