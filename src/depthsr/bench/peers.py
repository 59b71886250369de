"""The filters that people run on depth cameras today, each with the settings to try."""

from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize, resize_nearest
from depthsr.metrics import relative_error

Filter = Callable[[np.ndarray, np.ndarray], np.ndarray]  # depth with NaN holes and its photo, to the photo's size
CONTRIB = "pip uninstall opencv-python-headless, then pip install opencv-contrib-python-headless"
MEDIAN = 2000  # millimetres at which librealsense is shown the scene's middle, so that any unit fits in 16 bits


class Peer(NamedTuple):
    run: Callable[..., np.ndarray]  # a `Filter`, with one of each of `settings` after its arguments
    settings: tuple[tuple[float, ...], ...] = ()
    install: str = ""  # how to get it, if it is absent

    def tuned(self, frames: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Filter:
        """With the settings that have the least error on these very (depth, photo, truth), which favours the peer."""

        def error(settings: tuple[float, ...]) -> float:
            return sum(relative_error(self.run(depth, photo, *settings), truth) for depth, photo, truth in frames)

        best = min(product(*self.settings), key=error)
        return lambda depth, photo: self.run(depth, photo, *best)


def peers() -> dict[str, Peer]:
    contrib = partial(Peer, install="" if hasattr(cv2, "ximgproc") else CONTRIB)
    try:
        import_module("pyrealsense2")
        realsense = ""
    except ImportError:
        realsense = "pip install pyrealsense2, and the system's libusb"
    return {
        "bilinear": Peer(_bilinear),
        "OpenCV bilateral": Peer(_bilateral, ((0.01, 0.03, 0.08), (1.5, 3))),
        "OpenCV joint bilateral": contrib(_joint_bilateral, ((8, 25), (1.5, 3))),
        "OpenCV weighted median": contrib(_weighted_median, ((2, 5, 9), (10, 25))),
        "OpenCV global smoother": contrib(_global_smoother, ((10, 100), (2, 6))),
        "librealsense": Peer(_librealsense, ((0.3, 0.5, 1), (8, 20), (1, 2)), realsense),
    }


def _bilinear(depth: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Holes take the nearest reading, as they do for all of OpenCV's filters here."""
    return resize(fill_nearest(depth), (photo.shape[0], photo.shape[1]), cv2.INTER_LINEAR)


def _bilateral(depth: np.ndarray, photo: np.ndarray, share: float, sigma: float) -> np.ndarray:
    return _bilinear(np.exp(cv2.bilateralFilter(np.log(fill_nearest(depth)), 0, share, sigma)), photo)


def _joint_bilateral(depth: np.ndarray, photo: np.ndarray, levels: float, sigma: float) -> np.ndarray:
    return _ximgproc().jointBilateralFilter(photo.astype(np.float32), _bilinear(depth, photo), -1, levels, sigma)


def _weighted_median(depth: np.ndarray, photo: np.ndarray, radius: int, levels: float) -> np.ndarray:
    large = resize_nearest(fill_nearest(depth), (photo.shape[0], photo.shape[1]))
    return _ximgproc().weightedMedianFilter(photo, large, radius, sigma=levels)


def _global_smoother(depth: np.ndarray, photo: np.ndarray, strength: float, levels: float) -> np.ndarray:
    return _ximgproc().fastGlobalSmootherFilter(photo, _bilinear(depth, photo), strength, levels)


def _ximgproc() -> Any:
    return vars(cv2)["ximgproc"]


def _librealsense(depth: np.ndarray, photo: np.ndarray, alpha: float, delta: float, filling: int) -> np.ndarray:
    unit = np.nanmedian(depth[::2, ::2]) / MEDIAN
    filtered = realsense_chain((depth.shape[0], depth.shape[1]), alpha, delta, filling)(np.nan_to_num(depth / unit))
    return _bilinear(np.where(filtered > 0, filtered * unit, np.nan).astype(np.float32), photo)


@lru_cache(maxsize=1)
def realsense_chain(
    shape: tuple[int, int], alpha: float = 0.5, delta: float = 20, filling: int = 1, temporal: bool = False
) -> Callable[[np.ndarray], np.ndarray]:
    """The SDK's filters on millimetres, in the order that it recommends, fed by a software camera like a D435."""
    import pyrealsense2 as rs

    lens, stream, (height, width) = rs.intrinsics(), rs.video_stream(), shape
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = width, height, 425, 425, width / 2, height / 2
    stream.type, stream.fmt, stream.intrinsics = rs.stream.depth, rs.format.z16, lens
    stream.width, stream.height, stream.fps, stream.bpp = width, height, 30, 2
    device, queue = rs.software_device(), rs.frame_queue()
    sensor = device.add_sensor("depth")
    profile = sensor.add_video_stream(stream)
    sensor.add_read_only_option(rs.option.depth_units, 0.001)
    sensor.add_read_only_option(rs.option.stereo_baseline, 50)
    sensor.open(profile)
    sensor.start(queue)
    smoothing = [rs.spatial_filter(alpha, delta, 2, 0), *[rs.temporal_filter()] * temporal]
    filters = [rs.disparity_transform(True), *smoothing, rs.disparity_transform(False), rs.hole_filling_filter(filling)]

    def run(millimetres: np.ndarray, _kept_alive: Any = device) -> np.ndarray:
        given = rs.software_video_frame()
        given.pixels, given.bpp, given.stride = millimetres.clip(0, 65535).round().astype(np.uint16), 2, 2 * width
        given.profile, given.depth_units = profile.as_video_stream_profile(), 0.001
        sensor.on_video_frame(given)
        frame = queue.wait_for_frame()
        for each in filters:
            frame = each.process(frame)
        return np.array(frame.get_data())

    return run
