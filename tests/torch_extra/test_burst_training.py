from dataclasses import replace

import numpy as np

from depthsr import Learned, fuse
from depthsr.learned.models import weights
from depthsr.learned.settings import SHIPPED
from depthsr.training import loop
from depthsr.training.batches import Supply
from depthsr.training.burst_stage import burst_stage


def test_training_lowers_the_loss_and_writes_weights_that_fuse_takes(tmp_path):
    stage = burst_stage(Supply(), 1)
    crops = [part[:4] for part in stage.batch(0, np.random.default_rng(0))]
    before = stage.loss(*crops).item()
    loop.train(replace(stage, batch=lambda step, rng: crops, steps=25, rate=4e-3), tmp_path / "net.onnx")
    assert stage.loss(*crops).item() < before
    frames = 2 + np.random.default_rng(0).normal(0, 0.01, (4, 12, 16))
    assert np.abs(fuse(frames, None, 3, method=Learned(tmp_path / "net.onnx")).depth - 2).max() < 0.04


def test_training_goes_on_from_given_weights(tmp_path):
    shipped = SHIPPED / "fusion.onnx"
    stage = burst_stage(Supply(), 1, shipped)
    weights.save(stage.network, tmp_path / "same.onnx", stage.identity)
    frames = 2 + np.random.default_rng(0).normal(0, 0.01, (4, 12, 16))
    results = [fuse(frames, None, 3, method=Learned(path)).depth for path in (shipped, tmp_path / "same.onnx")]
    np.testing.assert_allclose(*results, atol=1e-4)
    assert stage.identity["start"]["model"] == "fusion"
