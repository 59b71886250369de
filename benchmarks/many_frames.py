"""`depthsr upsample` on a folder, beside a plain loop of read, upsample and write on one core.

python benchmarks/many_frames.py [--frames 1000] [--method fast] [--cores 1,2]

The command runs on each number of cores in turn, on Linux. Frames go from 160x120 to 640x480, with a photo each.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import depthsr
from depthsr.core.depth import restore
from depthsr.scenes import generate_scene

LOOP = """
import sys, depthsr
for n in range(int(sys.argv[1])):
    depth, photo = depthsr.read_depth(f"depth/{n}.png"), depthsr.read_color(f"color/{n}.jpg")
    depthsr.write_depth(f"loop/{n}.png", depthsr.upsample(depth, guide=photo, method=sys.argv[2]))
"""


def timed(name, arguments, cores):
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments],
        check=True,
        capture_output=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{name:<24}{wall:8.2f} s{after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime:8.2f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--method", default="fast")
    parser.add_argument("--cores", default="1,2")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for n in range(options.frames):
            if n < 8:
                scene = generate_scene(rng, (480, 640))
                small = depthsr.Sensor(noise=5).capture(scene.depth * (2000 / np.median(scene.depth)), (120, 160), rng)
                depthsr.write_depth(f"depth/{n}.png", restore(small, np.uint16))
                depthsr.write_color(f"color/{n}.jpg", scene.color)
            else:
                Path(f"depth/{n}.png").hardlink_to(f"depth/{n % 8}.png")
                Path(f"color/{n}.jpg").hardlink_to(f"color/{n % 8}.jpg")
        timed("plain loop, 1 core", ["-c", LOOP, str(options.frames), options.method], 1)
        for cores in map(int, options.cores.split(",")):
            line = f"-m depthsr upsample depth --guide color --method {options.method} -o out{cores}".split()
            timed(f"depthsr on {cores}", line, cores)
        timed("the same again", line, cores)


if __name__ == "__main__":
    main()
