"""How the single-frame networks are trained: from scratch, or on from given weights with a user's own frames."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, to_float
from depthsr.core.grid import check_aspect, resize, resize_nearest
from depthsr.io.recordings.frame import Frame
from depthsr.learned.models import weights
from depthsr.learned.models.features import Inputs
from depthsr.learned.models.network import DESIGNS, Network
from depthsr.scenes import Viewpoint
from depthsr.training.batches import SlidingPool, Supply
from depthsr.training.crops import Labelled, Targets, batch_of
from depthsr.training.examples import SIDE, Example, examples_of, generated_examples
from depthsr.training.loop import TrainingStage
from depthsr.training.losses import prediction_loss

FROM_SCRATCH = {"learned": (17_000, 1.5e-3), "fast": (10_000, 2e-3)}  # steps, and the learning rate
FINE_TUNING = 2_000, 2e-4
OWN_SHARE = 0.5  # generated scenes stay in the mix, so that fine-tuning does not forget them
SCENES, NEW_PER_STEP = 350, 0.035


def frame_stage(
    model: str, supply: Supply, steps: int | None = None, start: Path | None = None, frames: Sequence[Frame] = ()
) -> TrainingStage:
    """Train the design named `model`, or the weights in `start`. `frames` hold sharp depth with its photo."""
    torch.manual_seed(supply.seed)
    network = weights.load(start) if start else Network(DESIGNS[model])
    usual_steps, rate = FINE_TUNING if start else FROM_SCRATCH[model]
    steps = steps or usual_steps
    pool = SlidingPool(partial(_labelled, frames), supply, min(SCENES, 2 + steps // 4), NEW_PER_STEP)

    def loss(*tensors: Tensor) -> Tensor:
        inputs, targets = Inputs(*tensors[: len(Inputs._fields)]), Targets(*tensors[len(Inputs._fields) :])
        with torch.autocast(inputs.depth.device.type, enabled=False):
            features, anchors = network.describe(inputs)
        prediction = network.predict(features.contiguous(memory_format=torch.channels_last), anchors)
        return prediction_loss(prediction, anchors.interpolated, targets)

    identity = {"model": model, "start": start and weights.training_record(start), "frames": len(frames)}
    return TrainingStage(network, partial(batch_of, pool, supply.batch), loss, supply, steps, rate, identity)


def _labelled(frames: Sequence[Frame], rng: Generator) -> list[Labelled]:
    return list(map(Labelled.of, _own_or_generated(frames, rng)))


def _own_or_generated(frames: Sequence[Frame], rng: Generator) -> list[Example]:
    if not frames or rng.random() > OWN_SHARE:
        return generated_examples(rng)
    frame = frames[int(rng.integers(len(frames)))]
    depth, color = to_float(as_depth(frame.depth)), to_rgb8(as_color(np.asarray(frame.color)))
    check_aspect(depth.shape, color.shape, f"the photo of {frame.name}")
    growth = max(SIDE / min(depth.shape), 1)
    shape = round(depth.shape[0] * growth), round(depth.shape[1] * growth)
    part = tuple(slice(start, start + SIDE) for start in rng.integers(np.subtract(shape, SIDE - 1)))
    depth = resize_nearest(depth, shape)[part]
    if np.mean(depth > 0) < 0.2:  # too little to learn from
        return generated_examples(rng)
    view, _ = Viewpoint.of_frame(np.where(depth > 0, depth, np.float32(np.nan)), resize(color, shape)[part])
    return list(examples_of(view, rng))
