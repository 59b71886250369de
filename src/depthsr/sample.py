"""The one real scene that is at hand without a download: Middlebury 2014's Motorcycle, from scikit-image's wheel."""

import numpy as np

from depthsr.core.camera import Camera
from depthsr.core.depth import to_float

# Scharstein et al., "High-resolution stereo datasets with subpixel-accurate ground truth", GCPR 2014; quarter size.
CAMERA = Camera(994.978, 994.978, 311.193, 254.877, 736, 496)  # cropped, so that each scale up to 16 divides it
_BASELINE, _DISPARITY_OFFSET = 193.001, 31.086  # millimetres; pixels


def motorcycle() -> tuple[np.ndarray, np.ndarray]:
    """Depth in float32 millimetres, with NaN where it is unknown, and its RGB photo."""
    from skimage.data import stereo_motorcycle

    photo, _, disparity = (image[: CAMERA.height, : CAMERA.width] for image in stereo_motorcycle())
    return _BASELINE * CAMERA.fx / (to_float(disparity) + _DISPARITY_OFFSET), np.ascontiguousarray(photo)
