"""Dense optical flow from one frame to the reference."""

import cv2
import numpy as np

from depthsr.motion.views import Reference, View, pixel_grid

SMALLEST_SIDE = 32  # OpenCV's DIS needs room for a pyramid of patches
FULL_DETAIL_PIXELS = 80_000  # larger frames are matched at half their size or less


def optical_flow(view: View, reference: Reference, start: np.ndarray | None = None) -> np.ndarray:
    """Where each pixel of `view` lies in the reference: (2, height, width). It follows colour, or depth without it."""
    height, width = view.raw.shape
    padding = (0, max(SMALLEST_SIDE - height, 0)), (0, max(SMALLEST_SIDE - width, 0))
    images = [np.pad(_picture(frame, reference), padding, "edge") for frame in (view, reference.view)]
    grid = pixel_grid((height, width))
    first = None if start is None else np.pad(np.dstack(list(start - grid)), (*padding, (0, 0)), "edge")
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    matcher.setFinestScale(int(np.ceil(np.log2(max(height * width / FULL_DETAIL_PIXELS, 1)) / 2)))
    flow = matcher.calc(images[0], images[1], first)  # type: ignore[arg-type]
    return grid + np.nan_to_num(np.moveaxis(flow[:height, :width], -1, 0))


def _picture(view: View, reference: Reference) -> np.ndarray:
    """The frame in 8 bits, which is all that DIS takes."""
    if view.grey is None:
        unit = 0.1 + 0.8 * (view.depth - reference.low) / max(reference.high - reference.low, 20 * reference.noise)
    else:
        unit = view.grey * np.float32(0.4 / max(float(view.grey.mean()), 1e-3))  # undoes a change of exposure
    return cv2.convertScaleAbs(np.maximum(unit, 0), alpha=255)
