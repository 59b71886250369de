"""Score and time the single-frame networks: python benchmarks/learned.py [WEIGHTS.onnx ...] [--recording FOLDER]

The validation scenes are generated from seeds that training never uses. Name weights files to compare new designs.
"""

import argparse
import timeit
from functools import partial

import cv2
import numpy as np

import depthsr
from depthsr import Learned, Sensor
from depthsr.core.depth import to_float
from depthsr.scenes import generate_scene

KINECT = Sensor("point", noise=0.005, step=0.015, growth=2, ragged=0.2, shadow=2, edge_dropout=0.3, missing=0.03)
CASES = {  # sensor, scale, and whether there is a guide
    "bicubic x4": (Sensor("bicubic"), 4, True),
    "bicubic x8": (Sensor("bicubic"), 8, True),
    "point x4": (Sensor("point"), 4, True),
    "noisy x4": (Sensor(noise=0.03), 4, True),
    "noisy x4, no guide": (Sensor(noise=0.03), 4, False),
    "blurred x7.5": (Sensor(blur=0.5, noise=0.005), 7.5, True),
    "structured light x5": (KINECT, 5, True),
    "5% valid x1": (Sensor("point", missing=0.95), 1, True),
}


def validate(methods):
    print("MAE as a share of bicubic's / percent of flying pixels, on 8 generated scenes")
    print(f"{'':22}" + "".join(f"{name:>16}" for name in methods))
    rng = np.random.default_rng(2**40)
    scenes = [generate_scene(rng, (360, 480)) for _ in range(8)]
    for case, (sensor, scale, guided) in CASES.items():
        totals = np.zeros((len(methods) + 1, 2))
        for scene in scenes:
            small = sensor.capture(scene.depth, (round(360 / scale), round(480 / scale)), rng)
            for total, method in zip(totals, ["bicubic", *methods.values()], strict=True):
                guide = scene.color if guided else None
                result = depthsr.upsample(small, size=(360, 480), guide=guide, method=method, fill_holes=True)
                scores = depthsr.evaluate(result, scene.depth)
                total += scores.mae, scores.flying
        print(
            f"{case:22}"
            + "".join(f"{mae:9.2f} / {flying:4.1f}" for mae, flying in totals[1:] / [totals[0, 0], len(scenes)])
        )


def time_them(methods):
    print("\nms, and times a 9x9 OpenCV bilateral filter after cv2.resize")
    rng = np.random.default_rng(2**41)
    scene = generate_scene(rng, (480, 640))
    for small, large in ((160, 120), (640, 480)), ((256, 192), (1920, 1440)), ((256, 144), (3840, 2160)):
        depth, photo = Sensor(noise=0.01).capture(scene.depth, small[::-1], rng), cv2.resize(scene.color, large)
        baseline = best_time(partial(opencv, depth, large))
        times = [best_time(partial(depthsr.upsample, depth, guide=photo, method=m)) for m in methods.values()]
        print(f"{large!s:14}{1e3 * baseline:8.1f}" + "".join(f"{1e3 * t:9.0f} /{t / baseline:5.1f}" for t in times))


def opencv(depth, size):
    return cv2.bilateralFilter(cv2.resize(depth, size, interpolation=cv2.INTER_CUBIC), 9, 0.05, 3)


def best_time(job):
    return min(timeit.repeat(job, number=1, repeat=4))


def thinned(folder, methods):
    """Every fifth pixel of the middle frame goes in; the whole frame stands in for truth."""
    recording = depthsr.open_recording(folder)
    frame = recording[len(recording) // 2]
    truth = to_float(frame.depth)
    print(f"\n{folder}: percent of pixels off by over 3%")
    for name, method in {"nearest": "nearest", "bicubic": "bicubic", **methods}.items():
        error = np.abs(depthsr.upsample(truth[2::5, 2::5], guide=frame.color, method=method) / truth - 1)
        print(f"{name:22}{100 * np.mean(error[~np.isnan(error)] > 0.03):6.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="*", default=["learned", "fast"])
    parser.add_argument("--recording", action="append", default=[])
    arguments = parser.parse_args()
    chosen = {name[-15:]: Learned(name) for name in arguments.weights}
    validate(chosen)
    time_them(chosen)
    for folder in arguments.recording:
        thinned(folder, chosen)
