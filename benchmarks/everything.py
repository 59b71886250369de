"""CPU time and peak memory of every public function and verb, at several sizes, beside a peer that does the same job.

    taskset -c 0 python benchmarks/everything.py [--only REGEX] [--sizes 640x480,3840x2160]

Each cell runs in a fresh process, on Linux. Sizes are the output's; the depth that goes in is a quarter as wide.
Open3D's rows appear if it is installed.
"""

import argparse
import importlib.util
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import depthsr
from depthsr.io.cameras import write_camera

SIZES = "32x24,640x480,1920x1440"
FRAMES = 7
RIG = np.array([[1, 0, 0, 0.03], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])


def write_inputs(width, height):
    """A generated scene, which no method was tuned on, as files in the current folder."""
    from depthsr.bursts import simulate_burst
    from depthsr.core.depth import restore
    from depthsr.core.grid import resize, resize_nearest
    from depthsr.scenes import generate_scene

    rng, shape = np.random.default_rng(2027), (height, width)
    scene = generate_scene(rng, (min(height, 720), min(height, 720) * width // height))
    truth, photo = resize_nearest(scene.depth * (2000 / np.median(scene.depth)), shape), resize(scene.color, shape)
    sensor = depthsr.Sensor(noise=5, missing=0.03, hole_size=4)
    depths, colors = simulate_burst(truth, photo, (height // 4, width // 4), rng, frames=FRAMES, sensor=sensor)
    for index, (depth, color) in enumerate(zip(depths, colors, strict=True)):
        depthsr.write_depth(f"burst/depth/{index}.png", restore(depth, np.uint16))
        depthsr.write_color(f"burst/color/{index}.png", color)
    big = restore(sensor.capture(truth, shape, rng), np.uint16)
    for name in ("big.png", "big.tif", "big.pfm"):
        depthsr.write_depth(name, big)
    depthsr.write_depth("truth.png", restore(truth, np.uint16))
    depthsr.write_color("photo.jpg", photo)
    write_camera("camera.json", depthsr.Camera(width, width, (width - 1) / 2, (height - 1) / 2, width, height))


class Inputs:
    small = cached_property(lambda _: depthsr.read_depth("burst/depth/0.png"))
    big = cached_property(lambda _: depthsr.read_depth("big.png"))
    truth = cached_property(lambda _: depthsr.read_depth("truth.png"))
    photo = cached_property(lambda _: depthsr.read_color("photo.jpg"))
    camera = cached_property(lambda _: depthsr.read_camera("camera.json"))
    burst = cached_property(
        lambda _: list(zip(*((f.depth, f.color) for f in depthsr.open_recording("burst")), strict=True))
    )


def opencv_resize(kernel):
    return lambda i: partial(cv2.resize, i.small, None, fx=4, fy=4, interpolation=kernel)


def open3d_cloud(i):
    import open3d as o3d

    images, camera = (
        (o3d.geometry.Image(i.photo), o3d.geometry.Image(i.big)),
        o3d.io.read_pinhole_camera_intrinsic("camera.json"),
    )

    def work():
        image = o3d.geometry.RGBDImage.create_from_color_and_depth(*images, 1000, 100, False)
        o3d.io.write_point_cloud("out.ply", o3d.geometry.PointCloud.create_from_rgbd_image(image, camera))

    return work


def open3d_register(i):
    """Open3D moves each pixel as one point, which leaves cracks."""
    import open3d as o3d

    image, matrix, rig = o3d.t.geometry.Image(i.big), o3d.core.Tensor(i.camera.matrix), o3d.core.Tensor(RIG)

    def work():
        cloud = o3d.t.geometry.PointCloud.create_from_depth_image(image, matrix, depth_max=100)
        cloud.project_to_depth_image(i.camera.width, i.camera.height, matrix, rig, depth_max=100)

    return work


def verb(line):
    command = [sys.executable, "-m", "depthsr", *line.split()]
    return lambda _: partial(subprocess.run, command, check=True, capture_output=True)


def upsampling(method):
    return lambda i: partial(depthsr.upsample, i.small, guide=i.photo, method=method)


def fusing(method):
    return lambda i: partial(depthsr.fuse, *i.burst, scale=4, method=method)


def reading(name):
    return (
        lambda _: partial(depthsr.read_depth, name),
        "OpenCV",
        lambda _: partial(cv2.imread, name, cv2.IMREAD_UNCHANGED),
    )


def writing(name):
    return lambda i: partial(depthsr.write_depth, name, i.big), "OpenCV", lambda i: partial(cv2.imwrite, name, i.big)


def ply(mesh):
    return lambda i: partial(depthsr.write_ply, "out.ply", i.big, i.camera, i.photo, depth_scale=1000, mesh=mesh)


# Name: what makes our call from the inputs and, where there is a peer, its name and what makes its call.
CASES = {
    **{f"upsample, {method}": (upsampling(method),) for method in ("learned", "fast", "edge-guided")},
    "upsample, bicubic": (upsampling("bicubic"), "OpenCV", opencv_resize(cv2.INTER_CUBIC)),
    "upsample, nearest": (upsampling("nearest"), "OpenCV", opencv_resize(cv2.INTER_NEAREST_EXACT)),
    **{f"fuse, {method}": (fusing(method),) for method in ("learned", "photogeometric", "map-l2", "map-l1")},
    "Stream.push": (lambda i: partial(depthsr.Stream().push, i.small, i.photo),),
    "evaluate": (lambda i: partial(depthsr.evaluate, i.big, i.truth),),
    "Sensor.capture": (
        lambda i: partial(depthsr.Sensor(noise=5).capture, i.truth, i.small.shape, np.random.default_rng(0)),
    ),
    "register": (lambda i: partial(depthsr.register, i.big, i.camera, i.camera, RIG, 1000), "Open3D", open3d_register),
    **{f"read_depth, {kind.upper()}": reading(f"big.{kind}") for kind in ("png", "tif", "pfm")},
    **{f"write_depth, {kind.upper()}": writing(f"out.{kind}") for kind in ("png", "tif")},
    "read_color": (
        lambda _: partial(depthsr.read_color, "photo.jpg"),
        "OpenCV",
        lambda _: partial(cv2.imread, "photo.jpg"),
    ),
    "write_color": (
        lambda i: partial(depthsr.write_color, "out.jpg", i.photo),
        "Pillow",
        lambda i: lambda: Image.fromarray(i.photo).save("out.jpg", quality=95),
    ),
    "write_ply": (ply(mesh=False), "Open3D", open3d_cloud),
    "write_ply, mesh": (ply(mesh=True),),
    "read_camera": (lambda _: partial(depthsr.read_camera, "camera.json"),),
    "open_recording, read all": (
        lambda _: lambda: sum(f.depth.size + f.color.size for f in depthsr.open_recording("burst")),
    ),
    "depthsr upsample": (verb("upsample burst/depth/0.png --guide photo.jpg -o out.png"),),
    "depthsr upsample --preview": (verb("upsample burst/depth/0.png --guide photo.jpg -o out.png --preview p.png"),),
    "depthsr fuse": (verb("fuse burst --scale 4 -o out.png"),),
    "depthsr info": (verb("info big.png"),),
    "depthsr eval": (verb("eval big.png truth.png"),),
    "depthsr simulate": (verb("simulate truth.png --noise 5 -o out.png"),),
    "depthsr --help": (verb("--help"),),
    "depthsr demo": (verb("demo"),),
    "depthsr bench": (verb("bench"),),
}
SIZELESS = {"read_camera", "depthsr --help", "depthsr demo", "depthsr bench"}


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(name, which):
    """The least CPU time of a few calls after the first, and the peak resident megabytes of the whole process."""
    work, times = CASES[name][which](Inputs()), []
    # A stream loads its filter at the second frame.
    while len(times) < (3 if "Stream" in name else 2) or (sum(times[1:]) < 0.5 and len(times) < 20):
        start = cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
    own = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return min(times), (
        resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if name.startswith("depthsr") else own
    ) / 1024


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--sizes", default=SIZES)
    options = parser.parse_args()
    sizes = options.sizes.split(",")
    print(f"| Milliseconds; MB | {' | '.join(sizes)} |\n|---|{'---:|' * len(sizes)}")
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            Path(scratch, size).mkdir()
            os.chdir(Path(scratch, size))
            fresh(write_inputs, *map(int, size.split("x")))
        for name, case in CASES.items():
            if not re.search(options.only, name):
                continue
            peer = case[1] if case[1:] and (case[1] != "Open3D" or importlib.util.find_spec("open3d")) else None
            cells = []
            for size in sizes[:1] if name in SIZELESS else sizes:
                os.chdir(Path(scratch, size))
                seconds, megabytes = fresh(measure, name, 0)
                ratio = f" (×{seconds / fresh(measure, name, 2)[0]:.2g})" if peer else ""
                cells.append(f"{1000 * seconds:.{0 if seconds > 0.01 else 2}f}{ratio}; {megabytes:.0f}")
            label = f"`{name}`" + (f" (× {peer})" if peer else "")
            print(f"| {label} | {' | '.join(cells + [''] * (len(sizes) - len(cells)))} |", flush=True)


if __name__ == "__main__":
    main()
