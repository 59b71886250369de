"""The time of each frame of a live camera, beside the filters that robots run: python benchmarks/live.py

A hand-held active stereo camera sees a generated room at 848x480. Every method fills the holes. A peer's row appears if
it is installed.
"""

import time
from functools import partial

import numpy as np

import depthsr
from depthsr._support.threads import thread_count
from depthsr.bench.peers import peers, realsense_chain
from depthsr.bursts import record_burst
from depthsr.core.depth import restore, to_float
from depthsr.scenes import generate_room
from depthsr.sensors.kinds import KINDS

SHAPE, FRAMES, LAPS = (480, 848), 11, 6


def methods():
    filters = peers()
    if not filters["librealsense"].install:
        chain = realsense_chain(SHAPE, temporal=True)
        yield "librealsense's chain", lambda depth, photo: chain(depth)
    if not (median := filters["OpenCV weighted median"]).install:
        yield "OpenCV's weighted median", lambda depth, photo: median.run(to_float(depth), photo, 5, 25)
    yield "`Stream`", depthsr.Stream(1, fill_holes=True).push
    for method in "fast", "learned":
        enlarge = partial(depthsr.upsample, fill_holes=True, method=method)
        yield f"`upsample`, {method}", lambda depth, photo, enlarge=enlarge: enlarge(depth, guide=photo)


if __name__ == "__main__":
    view = generate_room(rng := np.random.default_rng(2028), SHAPE)
    depths, photos = record_burst(view, KINDS["active-stereo"].random(rng, view), SHAPE, rng, FRAMES, 2, 1)
    frames = [(restore(1000 * depth, np.uint16), photo) for depth, photo in zip(depths, photos, strict=True)]
    print(f"| Milliseconds on {thread_count()} cores | Median | 99th percentile |\n|---|---:|---:|")
    for name, method in methods():
        times = []
        for frame in (frames + frames[-2:0:-1]) * LAPS:
            start = time.perf_counter()
            method(*frame)
            times.append(1000 * (time.perf_counter() - start))
        print(f"| {name} | {np.median(times[FRAMES:]):.0f} | {np.percentile(times[FRAMES:], 99):.0f} |", flush=True)
