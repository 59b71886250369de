"""Compare single-frame networks on generated rooms that training never sees: python benchmarks/learned.py [A.onnx ...]

Each cell is the error in percent of the distance / the percent of pixels off by over 3% / the normals' error, degrees.
"""

import sys

import numpy as np

import depthsr
from depthsr.bench.shots import room_shots

ROOMS = 16


def score(weights, shot):
    result = depthsr.upsample(shot.depth, guide=shot.photo, method=depthsr.Learned(weights), fill_holes=True)
    scores = depthsr.evaluate(result, shot.truth, camera=shot.camera)
    return scores.relative_error, scores.percent_bad, scores.normal_error


if __name__ == "__main__":
    names = sys.argv[1:] or ["learned", "fast"]
    print(f"{'':18}" + "".join(f"{name[-22:]:>24}" for name in names))
    for kind, shots in room_shots(ROOMS).items():
        means = (np.nanmean([score(name, shot) for shot in shots], axis=0) for name in names)
        print(f"{kind:18}" + "".join("{:10.2f} /{:5.1f} /{:5.1f}".format(*mean) for mean in means), flush=True)
