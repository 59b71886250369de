"""Score and time the multi-frame solver beside a plain SciPy version: python benchmarks/photogeometric.py"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from scipy import ndimage, optimize, sparse

import depthsr
from depthsr import Photogeometric
from depthsr.bursts import simulate_burst
from depthsr.core.depth import fill_nearest
from depthsr.sample import motorcycle

Frames = tuple[list[np.ndarray], list[np.ndarray]]
TRUTH, PHOTO = (image[8:488, 48:688] for image in motorcycle())
SPAN = float(np.nanmax(TRUTH) - np.nanmin(TRUTH))


def bursts(frames: int = 31) -> Iterator[tuple[str, Frames]]:
    """160x120 frames of the Motorcycle, with noise of 2% of its range."""
    for name, faults, parallax in ("shake", 0, 0), ("outliers", 0.03, 0), ("parallax", 0, 3):
        sensor = depthsr.Sensor(blur=0.28, noise=0.02 * SPAN, outliers=faults, missing=faults)
        rng = np.random.default_rng(0)
        yield name, simulate_burst(TRUTH, PHOTO, (120, 160), rng, frames=frames, sensor=sensor, parallax=parallax)


def timed(job: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return job(), time.process_time() - start


def compare(methods: dict[str, Callable[[list, list], np.ndarray]]) -> None:
    """Print each method's PSNR, share of flying pixels and processor time on each kind of burst."""
    cases = dict(bursts())
    depthsr.fuse(*(frames[:3] for frames in cases["parallax"]), 4)  # load the kernels and the networks
    print(f"{'dB, % flying, seconds':24}" + "".join(f"{name:>22}" for name in cases))
    for name, method in methods.items():
        results = [timed(partial(method, *frames)) for frames in cases.values()]
        scores = [(depthsr.evaluate(depth, TRUTH, peak=SPAN, border=8), took) for depth, took in results]
        print(f"{name:24}" + "".join(f"{s.psnr:10.2f}{s.flying:6.2f}{took:6.2f}" for s, took in scores), flush=True)


def fuser(method: str | Photogeometric) -> Callable[[list, list], np.ndarray]:
    return lambda depths, colors: depthsr.fuse(depths, colors, 4, reference=0, method=method).depth


def scipy_map(depths: list[np.ndarray], colors: list[np.ndarray], weight: float = 0.12) -> np.ndarray:
    """Optical flow, one sparse matrix for all frames, and L-BFGS on least squares with total variation."""
    (height, width), noise = TRUTH.shape, 0.02 * SPAN
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    greys, first = [cv2.cvtColor(color, cv2.COLOR_RGB2GRAY) for color in colors], fill_nearest(depths[0])
    places, samples = [], []
    for depth, grey in zip(depths, greys, strict=True):
        at = np.indices(depth.shape) + np.moveaxis(flow.calc(grey, greys[0], None), -1, 0)[::-1]
        large = (at + 0.5) * 4 - 0.5
        used = ~np.isnan(depth) & (large.min(0) >= 0) & (large[0] < height - 1) & (large[1] < width - 1)
        pair = depth[used], ndimage.map_coordinates(first, at[:, used], order=1, mode="nearest")
        gain = pair[1].std() / pair[0].std()
        places.append(large[:, used])
        samples.append((gain * (pair[0] - pair[0].mean()) + pair[1].mean()) / noise)
    (rows, columns), wanted = np.hstack(places), np.hstack(samples)
    corners = [(rows.astype(int) + down, columns.astype(int) + right) for down in (0, 1) for right in (0, 1)]
    shares = np.hstack([(1 - abs(rows - y)) * (1 - abs(columns - x)) for y, x in corners])
    entries = np.tile(np.arange(wanted.size), 4), np.hstack([y * width + x for y, x in corners])
    matrix = sparse.csr_array((shares, entries), (wanted.size, height * width))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        image = flat.reshape(height, width)
        residual = matrix @ ndimage.gaussian_filter(image, 1.6).ravel() - wanted
        value = residual @ residual / 2
        gradient = ndimage.gaussian_filter((matrix.T @ residual).reshape(height, width), 1.6)
        for plane, slope in (image, gradient), (image.T, gradient.T):
            size = np.hypot(step := np.diff(plane), 0.15)
            value += weight * size.sum()
            slope -= weight * np.diff(step / size, prepend=0, append=0)
        return value, gradient.ravel()

    start = cv2.resize(first / noise, (width, height)).ravel()
    solution = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return noise * solution.x.reshape(height, width)


if __name__ == "__main__":
    compare(
        {
            "bicubic, one frame": lambda depths, _: depthsr.upsample(depths[0], 4, method="bicubic"),
            "plain SciPy MAP": scipy_map,
            "map-l2": fuser("map-l2"),
            "map-l1": fuser("map-l1"),
            "published": fuser(Photogeometric.published()),
            "photogeometric": fuser("photogeometric"),
            "  with coupling=0": fuser(Photogeometric(coupling=0)),
        }
    )
