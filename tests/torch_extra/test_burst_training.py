from dataclasses import replace

import numpy as np
import torch
from depthsr.training.burst_course import fusion_course

from depthsr import Learned, fuse
from depthsr.learned.burst_inputs import PLANES, TRAIT_COUNT, predict
from depthsr.learned.models import weights
from depthsr.learned.models.burst_network import BurstDesign, BurstNetwork
from depthsr.learned.runtime import load_graph
from depthsr.learned.settings import SHIPPED
from depthsr.training import loop
from depthsr.training.crops import Crops


def test_training_lowers_the_loss_and_writes_weights_that_fuse_takes(tmp_path):
    course = fusion_course(0, 25)
    examples = [course.crops.examples(number) for number in range(2)]
    course = replace(course, crops=Crops(examples.__getitem__, 0, 4, 12, 2, 0), rate=4e-3)
    whole = [torch.stack(parts).float() for parts in zip(*examples, strict=True)]
    before = course.network.loss(*whole).item()
    loop.train(course, tmp_path / "net.onnx")
    assert course.network.loss(*whole).item() < before
    frames = 2 + np.random.default_rng(0).normal(0, 0.01, (4, 12, 16))
    assert np.abs(fuse(frames, None, 3, method=Learned(tmp_path / "net.onnx")).depth - 2).max() < 0.04


def test_the_shipped_graph_agrees_with_pytorch():
    design, state = weights.read(SHIPPED / "fusion.onnx", "burst")
    network = BurstNetwork(BurstDesign(**design))
    network.load_state_dict(state)
    planes = np.random.default_rng(0).random((len(PLANES), 40, 56), np.float32)
    graphs = load_graph(SHIPPED / "fusion.onnx", kind="burst"), weights.as_graph(network)
    np.testing.assert_allclose(*(predict(g, planes, np.zeros(TRAIT_COUNT, np.float32)) for g in graphs), atol=1e-3)
