"""Score and time fusion and video: python benchmarks/fusion.py [RECORDING]

With a recording from a still camera, such as TUM's fr3/sitting_static, it also measures flicker on its first 30 frames.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from photogeometric import PHOTO, SPAN, TRUTH, bursts, compare, fuser, timed

import depthsr
from depthsr.bursts import simulate_burst
from depthsr.core.depth import to_float


def confidence_curve() -> None:
    print("\nmean error in mm, for each tenth of the pixels from the least confident to the most")
    for name, frames in bursts():
        result, known = depthsr.fuse(*frames, 4, reference=0), ~np.isnan(TRUTH)
        order = np.argsort(confidence := result.confidence[known])
        tenths = np.array_split(np.abs(result.depth - TRUTH)[known][order], 10)
        print(f"{name:12}" + "".join(f"{np.nanmean(tenth):7.1f}" for tenth in tenths))
        print(f"{'confidence':12}" + "".join(f"{tenth.mean():7.2f}" for tenth in np.array_split(confidence[order], 10)))


def frame_counts() -> None:
    print("\nframes      dB  seconds      MB")
    _, (depths, colors) = next(bursts(310))
    for count in 1, 2, 4, 8, 16, 31, 310:
        job = partial(fuser("learned"), depths[:count], colors[:count])
        depth, took = timed(job)
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{count:6}{depthsr.evaluate(depth, TRUTH, peak=SPAN, border=8).psnr:8.2f}{took:9.2f}{peak:8.0f}")


def video(name: str, depths: list[np.ndarray], colors: list[np.ndarray]) -> None:
    """Flicker is the mean change of depth between frames, wherever the photo stays the same throughout."""
    greys = np.array([cv2.GaussianBlur(color.mean(2), (0, 0), 3) for color in colors])
    still = cv2.erode((np.ptp(greys, axis=0) < 25).astype(np.uint8), np.ones((9, 9))) > 0
    methods: dict[str, Callable[..., np.ndarray]] = {
        "frame by frame": lambda depth, color: depthsr.upsample(depth, guide=color, method="fast"),
        "Stream": depthsr.Stream().push,
    }
    print(f"\n{name}: frames a second, and flicker")
    for label, method in methods.items():
        results, times = [], []
        for frame in zip(depths, colors, strict=True):
            start = time.perf_counter()
            results.append(method(*frame))
            times.append(time.perf_counter() - start)
        changes = np.abs(np.diff([to_float(result)[still] for result in results], axis=0))
        print(f"{label:16}{1 / np.median(times):6.1f}{np.nanmean(changes):8.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        recording = depthsr.open_recording(sys.argv[1])
        frames = [recording[index] for index in range(min(len(recording), 30))]
        video("the recording, thinned by 4", [f.depth[2::4, 2::4] for f in frames], [f.color for f in frames])
    else:
        alone = {"upsample, one frame": lambda depths, colors: depthsr.upsample(depths[0], 4, guide=colors[0])}
        compare({**alone, "photogeometric": fuser("photogeometric"), "learned": fuser("learned")})
        confidence_curve()
        frame_counts()
        options = {"sensor": depthsr.Sensor(noise=0.01 * SPAN), "shake": 0, "color_shape": TRUTH.shape}
        video("a still scene", *simulate_burst(TRUTH, PHOTO, (120, 160), np.random.default_rng(0), **options))
