"""Each network's accuracy on generated rooms, through each kind of sensor."""

from functools import cache

import numpy as np
import onnx
import pytest

from depthsr import Learned, upsample
from depthsr.bench.peers import peers
from depthsr.bench.shots import room_shots
from depthsr.metrics import BAD, relative_error

# The error as a share of bilinear's, for "learned" and "fast": what the shipped weights score, and a twentieth more.
PINS = {
    "stereo": (0.90, 0.94),
    "active-stereo": (0.82, 0.86),
    "structured-light": (0.74, 0.85),
    "phone": (0.52, 0.60),
    "tof": (0.60, 0.67),
    "zones": (1.02, 1.05),
    "lidar": (0.76, 0.89),
    "point": (0.48, 0.53),
    "bicubic": (0.46, 0.53),
    "noisy": (0.44, 0.48),
}
METHODS = "learned", "fast"
shots = cache(lambda: room_shots(3))


def share(kind, method):
    def error(enlarge):
        return sum(relative_error(enlarge(shot.depth, shot.photo), shot.truth) for shot in shots()[kind])

    ours = error(lambda depth, photo: upsample(depth, guide=photo, method=method, fill_holes=True))
    return ours / error(peers()["bilinear"].run)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", PINS)
def test_the_shipped_weights_keep_their_accuracy(kind, method):
    assert share(kind, method) < PINS[kind][METHODS.index(method)]


@pytest.mark.parametrize("method", METHODS)
def test_shuffled_weights_fail(method, tmp_path):
    model, rng = onnx.load(Learned(method).path), np.random.default_rng(0)
    for tensor in (each for each in model.graph.initializer if each.name.endswith(".half")):
        tensor.raw_data = rng.permutation(np.frombuffer(tensor.raw_data, np.float16)).tobytes()
    onnx.save(model, tmp_path / "shuffled.onnx")
    for kind, pins in PINS.items():
        assert not share(kind, Learned(tmp_path / "shuffled.onnx")) < pins[METHODS.index(method)], kind


@pytest.mark.parametrize("method", METHODS)
def test_the_confidence_is_calibrated(method):
    pairs = []
    for shot in (shot for kind in ("stereo", "lidar", "phone") for shot in shots()[kind]):
        result, sure = upsample(shot.depth, guide=shot.photo, method=method, fill_holes=True, return_confidence=True)
        pairs.append(np.stack([sure, np.abs(result / shot.truth - 1) < BAD])[:, np.isfinite(shot.truth)])
    sure, good = np.hstack(pairs)
    tenths = np.array_split(np.argsort(sure), 10)
    assert np.mean([abs(sure[tenth].mean() - good[tenth].mean()) for tenth in tenths]) < 0.08
    assert good[tenths[0]].mean() < 0.6 and good[tenths[-1]].mean() > 0.97
