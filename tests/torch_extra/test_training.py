from dataclasses import replace
from operator import methodcaller

import numpy as np
import pytest
import torch
from PIL import Image

from depthsr import Learned, upsample, write_depth
from depthsr.learned.models import weights
from depthsr.scenes import generate_scene
from depthsr.training import loop
from depthsr.training.batches import SlidingPool, Supply, batches
from depthsr.training.frame_stage import frame_stage
from depthsr.training.vdsr_stage import vdsr_stage

DEPTH = 1 + np.random.default_rng(0).random((12, 16), np.float32)


@pytest.fixture(scope="module")
def crops():
    return [part[:3] for part in frame_stage("fast", Supply(), 1).batch(0, np.random.default_rng(0))]


def short_stage(crops, steps, seed=0):
    return replace(frame_stage("fast", Supply(seed), steps), batch=lambda step, rng: crops, rate=5e-3)


def test_training_lowers_the_loss_and_writes_usable_weights(crops, tmp_path):
    stage = short_stage(crops, 30)
    before = stage.loss(*crops).item()
    loop.train(stage, tmp_path / "net.onnx")
    assert frame_stage("fast", Supply(), 1, tmp_path / "net.onnx").loss(*crops).item() < 0.95 * before
    assert np.isfinite(upsample(DEPTH, 3, method=Learned(tmp_path / "net.onnx"))).all()
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]


def test_a_stopped_run_resumes_to_the_same_weights(crops, tmp_path, monkeypatch):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    loop.train(short_stage(crops, 6), tmp_path / "whole.onnx")
    with pytest.raises(KeyboardInterrupt):
        loop.train(short_stage(crops, 6), tmp_path / "parts.onnx", progress=stop)
    with pytest.raises(ValueError, match="other settings"):
        loop.train(short_stage(crops, 6, seed=1), tmp_path / "parts.onnx")
    steps = []
    loop.train(short_stage(crops, 6), tmp_path / "parts.onnx", progress=lambda done, total: steps.append(done))
    assert steps == [4, 5, 6]
    whole, parts = (weights.load(tmp_path / name).state_dict() for name in ("whole.onnx", "parts.onnx"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)


def test_workers_give_the_same_batches_after_a_stop():
    def drawn(first):
        supply = Supply(workers=2)
        make = SlidingPool(methodcaller("random", 3), supply, 4, 0.5).draw
        return [float(batch) for batch in batches(make, supply, range(first, 20))]

    whole = drawn(0)
    assert drawn(7) == whole[7:] and len(set(whole)) > 12


def test_vdsr_learns(tmp_path):
    stage = vdsr_stage("bicubic", Supply(), 2)
    crops = stage.batch(0, np.random.default_rng(0))
    before = stage.loss(*crops).item()
    loop.train(replace(stage, batch=lambda step, rng: crops, steps=20), tmp_path / "net.onnx")
    assert stage.loss(*crops).item() < before


def test_the_command_fine_tunes_on_a_folder(run, tmp_path):
    scene = generate_scene(np.random.default_rng(0), (120, 160))
    (tmp_path / "own" / "color").mkdir(parents=True)
    write_depth(tmp_path / "own" / "depth" / "0.png", np.where(scene.depth < 4, scene.depth, 0), depth_scale=1000)
    Image.fromarray(scene.color).save(tmp_path / "own" / "color" / "0.png")
    run("train network own --steps 2 -o own.onnx")
    change = np.abs(upsample(DEPTH, 4, method=Learned(tmp_path / "own.onnx")) - upsample(DEPTH, 4)).mean()
    assert 0 < change < 0.02


def test_the_command_averages_stages(run, tmp_path):
    network = weights.load(Learned("fast").path)
    for name, bias in ("a", 1), ("b", 2):
        network.stem.bias.data[:] = bias
        weights.save(network, tmp_path / f"{name}.onnx", {})
    run("train average a.onnx b.onnx -o mean.onnx")
    assert (weights.load(tmp_path / "mean.onnx").stem.bias == 1.5).all()
    assert "different designs" in run(f"train average a.onnx {Learned().path} -o mean.onnx", 1).err
