"""How the single-frame networks are trained: from scratch, or on from given weights with a user's own frames."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, to_float
from depthsr.core.grid import check_aspect, resize, resize_nearest
from depthsr.io.recordings import Frame
from depthsr.learned.models import weights
from depthsr.learned.models.network import DESIGNS, Network
from depthsr.scenes import Scene
from depthsr.training.crops import Crops
from depthsr.training.examples import SIDE, FrameExamples, generated_scene
from depthsr.training.loop import Course

STEPS = {"learned": (50_000, 40_000), "fast": (6_000, 18_000)}  # of the first course, and of the second
RATES = 1.3e-3, 7e-4
FINE_TUNING = 2_000, 2e-4
OWN_SHARE = 0.5  # generated scenes stay in the mix, so that fine-tuning does not forget them


def frame_course(
    model: str, seed: int, steps: int | None = None, start: Path | None = None, frames: Sequence[Frame] = ()
) -> Course:
    """The first course for the design named `model`; or the second, from the weights in `start`.

    With `frames`, which hold sharp depth with its photo, the second course is a short fine-tuning.
    """
    torch.manual_seed(seed)
    network = weights.load(start) if start else Network(DESIGNS[model])
    second = start is not None
    usual_steps, rate = FINE_TUNING if frames else (STEPS[model][second], RATES[second])
    steps = steps or usual_steps
    examples = FrameExamples(seed, network, partial(_own_or_generated, frames) if frames else generated_scene, second)
    crops = Crops(examples, seed, count=24, side=20, in_use=min(500, 4 * steps), new_per_step=0.3)
    identity = {"model": model, "seed": seed, "start": start and start.name, "frames": len(frames)}
    return Course(network, crops, steps, rate, identity)


def _own_or_generated(frames: Sequence[Frame], rng: Generator) -> Scene:
    if rng.random() > OWN_SHARE:
        return generated_scene(rng)
    frame = frames[int(rng.integers(len(frames)))]
    depth, color = to_float(as_depth(frame.depth)), to_rgb8(as_color(np.asarray(frame.color)))
    check_aspect(depth.shape, color.shape, f"the photo of {frame.name}")
    growth = max(SIDE / min(depth.shape), 1)
    shape = round(depth.shape[0] * growth), round(depth.shape[1] * growth)
    part = tuple(slice(start, start + SIDE) for start in rng.integers(np.subtract(shape, SIDE - 1)))
    depth = resize_nearest(depth, shape)[part]
    if np.mean(depth > 0) < 0.2:  # too little to learn from
        return generated_scene(rng)
    return Scene(np.where(depth > 0, depth, np.float32(np.nan)), resize(color, shape)[part])
