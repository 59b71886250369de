"""Enlarge a RealSense camera's depth as it arrives, and report the nearest obstacle ahead.

pip install pyrealsense2
python examples/live_camera.py            # the camera
python examples/live_camera.py scan.bag   # or a bag that it recorded
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
import pyrealsense2 as rs

import depthsr


def camera_frames(bag: str | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Depth in metres at a quarter of the photo's size, and the RGB photo of the same view."""
    pipeline, config = rs.pipeline(), rs.config()
    if bag:
        config.enable_device_from_file(bag, repeat_playback=False)
    config.enable_stream(rs.stream.depth, 640, 480, rs.format.z16, 0)  # 0: any frame rate
    config.enable_stream(rs.stream.color, 640, 480, rs.format.rgb8, 0)
    to_color = rs.align(rs.stream.color)
    pipeline.start(config)
    try:
        while (arrival := pipeline.try_wait_for_frames(2000))[0]:
            frames = to_color.process(arrival[1])
            depth, color = frames.get_depth_frame(), frames.get_color_frame()
            metres = np.asarray(depth.get_data())[2::4, 2::4] * np.float32(depth.get_units())
            yield metres, np.asarray(color.get_data())
    finally:
        pipeline.stop()


def main() -> None:
    stream = depthsr.Stream()
    for depth, color in camera_frames(sys.argv[1] if len(sys.argv) > 1 else None):
        start = time.perf_counter()
        big = stream.push(depth, color)  # of the photo's size, and NaN where the camera saw nothing
        milliseconds = 1000 * (time.perf_counter() - start)
        nearest = np.fmin.reduce(big[160:320, 213:427], axis=None)
        print(f"nearest ahead: {nearest:.2f} m; enlarged in {milliseconds:.0f} ms")


if __name__ == "__main__":
    main()
