from dataclasses import replace

import numpy as np
import pytest
import torch
from depthsr.training.courses import frame_course
from PIL import Image

from depthsr import Learned, upsample, write_depth
from depthsr.cli import main
from depthsr.learned.models import weights
from depthsr.learned.models.features import DRAFT_FEATURES
from depthsr.scenes import generate_scene
from depthsr.training import loop
from depthsr.training.crops import Crops

DEPTH = 1 + np.random.default_rng(0).random((12, 16), np.float32)


@pytest.fixture(scope="module")
def examples():
    source = frame_course("fast", 0, 1).crops.examples
    return [source(number) for number in range(6)]


def short_course(examples, steps, seed=0):
    return replace(frame_course("fast", seed, steps), crops=Crops(examples.__getitem__, seed, 4, 12, 6, 0), rate=3e-3)


def test_training_lowers_the_loss_and_writes_usable_weights(examples, tmp_path):
    course = short_course(examples, 60)
    held = [course.crops(step) for step in range(100, 105)]
    before = sum(course.network.loss(batch[0].float(), *batch[1:]).item() for batch in held)
    loop.train(course, tmp_path / "net.onnx")
    trained = weights.load(tmp_path / "net.onnx")
    assert sum(trained.loss(batch[0].float(), *batch[1:]).item() for batch in held) < 0.9 * before
    assert np.isfinite(upsample(DEPTH, 3, method=Learned(tmp_path / "net.onnx"))).all()
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]


def test_a_stopped_run_resumes_to_the_same_weights(examples, tmp_path, monkeypatch):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    loop.train(short_course(examples, 6), tmp_path / "whole.onnx")
    with pytest.raises(KeyboardInterrupt):
        loop.train(short_course(examples, 6), tmp_path / "parts.onnx", progress=stop)
    with pytest.raises(ValueError, match="other settings"):
        loop.train(short_course(examples, 6, seed=1), tmp_path / "parts.onnx")
    steps = []
    loop.train(short_course(examples, 6), tmp_path / "parts.onnx", progress=lambda done, total: steps.append(done))
    assert steps == [4, 5, 6]
    whole, parts = (weights.load(tmp_path / name).state_dict() for name in ("whole.onnx", "parts.onnx"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)


def test_training_works_without_bfloat16(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_has_bfloat16", lambda device: False)
    loop.train(short_course(examples, 2), tmp_path / "net.onnx")
    assert weights.load(tmp_path / "net.onnx").head.votes.weight.any()


def test_only_the_second_course_teaches_drafts(examples):
    source = frame_course("fast", 0, 1, Learned("fast").path).crops.examples
    second = [source(number) for number in range(16)]
    drafts = [example for example in second if example[0][-DRAFT_FEATURES].all()]
    assert 0 < len(drafts) < len(second) and not any(example[0][-DRAFT_FEATURES].any() for example in examples)
    for features, truth, _, _, strictness, *_ in drafts:
        assert features.shape[1:] == truth.shape[1:] and truth.shape[1] <= 48 and not strictness.any()


def test_the_command_fine_tunes_on_a_folder(tmp_path):
    scene = generate_scene(np.random.default_rng(0), (120, 160))
    (tmp_path / "own" / "color").mkdir(parents=True)
    write_depth(tmp_path / "own" / "depth" / "0.png", np.where(scene.depth < 4, scene.depth, 0), depth_scale=1000)
    Image.fromarray(scene.color).save(tmp_path / "own" / "color" / "0.png")
    with pytest.raises(SystemExit) as stopped:
        main(["train", "network", str(tmp_path / "own"), "--steps", "2", "-o", str(tmp_path / "own.onnx")])
    assert not stopped.value.code
    change = np.abs(upsample(DEPTH, 4, method=Learned(tmp_path / "own.onnx")) - upsample(DEPTH, 4)).mean()
    assert 0 < change < 0.02
