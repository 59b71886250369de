"""Time edge-guided upsampling beside plain SciPy and scikit-learn versions: python benchmarks/edge_guided.py"""

import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import data, feature

import depthsr
from depthsr.core.depth import fill_nearest, to_float
from depthsr.core.grid import resize, resize_nearest
from depthsr.edge_guided import EdgeGuided, Training, edges
from depthsr.edge_guided.dictionary import SHIPPED, load_dictionary
from depthsr.edge_guided.interpolation import interpolate
from depthsr.edge_guided.shock import shock_filter
from depthsr.edge_guided.training import train_dictionary

sys.path.append(str(Path(__file__).parents[1] / "tests" / "edge_guided"))
import plain  # noqa: E402


def milliseconds(job: Callable[[], object], runs: int = 5) -> float:
    """The least processor time of `runs`. The first run of a kernel also loads or compiles it."""
    return 1000 * min(timeit.repeat(job, number=1, repeat=runs, timer=time.process_time))


def compare_stages(truth: np.ndarray) -> None:
    samples, shape, pair = truth[2::4, 2::4].copy(), (120, 160), load_dictionary(SHIPPED)[4]
    image, threshold = resize(samples, shape), edges.step_threshold(samples)
    coarse = edges.coarse_edges(samples, threshold, shape, EdgeGuided())
    filtering = samples, pair.recover(coarse, 2), threshold, True, 3
    stages = {
        "shock filter": (partial(shock_filter, image, 4, 0.5), partial(plain.shock_filter, image, 4, 0.5)),
        "Canny": (partial(edges.canny, image, np.full_like(image, 0.3)), partial(feature.canny, image, 0, 2, 3)),
        "edge recovery": (partial(pair.recover, coarse, 2), partial(plain.recover, coarse, pair, 2)),
        "bilateral filter": (partial(interpolate, *filtering), partial(plain.interpolate, *filtering)),
    }
    print("stage, to 160x120     ours ms    plain ms    ratio")
    for name, (fast, slow) in stages.items():
        ours, theirs = milliseconds(fast), milliseconds(slow, 1 if name == "bilateral filter" else 3)
        print(f"{name:18}{ours:11.2f}{theirs:12.1f}{theirs / ours:9.0f}")


def compare_sizes(truth: np.ndarray) -> None:
    print("\noutput    scale     ours ms    nearest and SciPy's 7x7 median, ms")
    for height, width, scale in (120, 160, 4), (480, 640, 2), (480, 640, 4), (1440, 1920, 7.5), (2160, 3840, 4):
        # Tiles, so that the share of pixels near an edge is the same at each size.
        tiled = np.pad(truth[2::4, 2::4], ((0, 540), (0, 960)), "symmetric")
        depth = tiled[: round(height / scale), : round(width / scale)]
        ours = milliseconds(partial(depthsr.upsample, depth, scale, method="edge-guided"), 3)
        median = milliseconds(partial(ndimage.median_filter, resize_nearest(depth, (height, width)), 7), 1)
        print(f"{f'{width}x{height}':10}{scale:5}{ours:12.0f}{median:10.0f}")


def compare_training() -> None:
    print()
    for fast in False, True:
        took = milliseconds(partial(train_dictionary, training=Training(fast=fast), scales=[4]), 1)
        print(f"training on 100,000 patches, fast={fast}: {took / 1000:.1f} s")


if __name__ == "__main__":
    motorcycle = fill_nearest(to_float(data.stereo_motorcycle()[2]))
    compare_stages(motorcycle[160:280, 300:460])
    compare_sizes(motorcycle)
    compare_training()
