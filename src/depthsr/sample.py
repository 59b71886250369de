"""The one real scene that is at hand without a download: Middlebury 2014's Motorcycle, from scikit-image's wheel."""

import cv2
import numpy as np

from depthsr.core.camera import Camera
from depthsr.core.depth import to_float
from depthsr.core.grid import resize

# Scharstein et al., "High-resolution stereo datasets with subpixel-accurate ground truth", GCPR 2014; quarter size.
CAMERA = Camera(994.978, 994.978, 311.193, 254.877, 736, 496)  # cropped, so that each scale up to 16 divides it
_BASELINE, _DISPARITY_OFFSET = 193.001, 31.086  # millimetres; pixels
_LEVELS, _BLOCK = 80, 5  # pixels: the disparities that are searched, and the side of the window that is matched


def motorcycle() -> tuple[np.ndarray, np.ndarray]:
    """Depth in float32 millimetres, with NaN where it is unknown, and its RGB photo."""
    photo, _, disparity = _images()
    return _depth(to_float(disparity)), photo


def matched(shrink: int = 1) -> np.ndarray:
    """That depth as a stereo camera finds it: OpenCV's semi-global matcher on the photos, made this much smaller."""
    from depthsr.sensors.stereo import disparities  # it brings Numba, which is slow to load

    left, right = (resize(image, (CAMERA.height // shrink, CAMERA.width // shrink)) for image in _images()[:2])
    samples = 3 * _BLOCK**2  # the penalties and filters are those that OpenCV's manual suggests
    matcher = cv2.StereoSGBM.create(
        0, -(-_LEVELS // shrink // 16) * 16, _BLOCK, 8 * samples, 32 * samples, 1, 0, 10, 100, 2
    )
    found = disparities(matcher, left, right)
    return _depth(np.where(found > 0, found * shrink, np.float32(np.nan)))


def _images() -> list[np.ndarray]:
    from skimage.data import stereo_motorcycle

    return [np.ascontiguousarray(image[: CAMERA.height, : CAMERA.width]) for image in stereo_motorcycle()]


def _depth(disparity: np.ndarray) -> np.ndarray:
    return _BASELINE * CAMERA.fx / (disparity + _DISPARITY_OFFSET)
