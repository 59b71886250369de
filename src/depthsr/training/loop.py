"""The one training loop, with checkpoints that resume."""

import json
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from depthsr._support.atomic import replacing
from depthsr.learned.models import weights
from depthsr.training.crops import Crops
from depthsr.training.optimiser import Optimiser

CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Course:
    """What to train, on what, and for how long."""

    network: Any  # a module with `loss(*crops(step))`, a `body` for the optimiser, and what `weights.save` needs
    crops: Crops
    steps: int
    rate: float
    identity: dict[str, Any]  # what else a run must share with a checkpoint to resume from it


def train(
    course: Course, output: Path, device: str = "cpu", progress: Callable[[int, int], None] = lambda done, total: None
) -> None:
    """Train, then write the weights to `output`. Run again after a stop, it goes on from the checkpoint beside it."""
    weights.check_device(device)
    network = course.network.to(device, memory_format=torch.channels_last)
    optimiser = Optimiser(network, course.rate)
    checkpoint = output.with_suffix(".checkpoint.npz")
    identity = json.dumps({**course.identity, "steps": course.steps, "rate": course.rate}, sort_keys=True)
    first = _resume(checkpoint, identity, optimiser) if checkpoint.exists() else 0
    _save(checkpoint, identity, optimiser, first)  # an unwritable folder should show now, not hours from now
    saved_at, halved = time.monotonic(), _has_bfloat16(device)
    for step in range(first, course.steps):
        batch = [part.to(device, part.dtype if halved else torch.float32) for part in course.crops(step)]
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=halved):
            loss = network.loss(*batch)
        optimiser.step(loss, step, course.steps)
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            _save(checkpoint, identity, optimiser, step + 1)
            saved_at = time.monotonic()
        progress(step + 1, course.steps)
    weights.save(network.to("cpu", memory_format=torch.contiguous_format), output)
    checkpoint.unlink()


def _has_bfloat16(device: str) -> bool:
    if device != "cpu":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(present for name, present in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


def _save(checkpoint: Path, identity: str, optimiser: Optimiser, step: int) -> None:
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in optimiser.state().items()}
    with replacing(checkpoint) as partial:
        np.savez(partial, identity=identity, step=step, **arrays)


def _resume(checkpoint: Path, identity: str, optimiser: Optimiser) -> int:
    try:
        with np.load(checkpoint) as file:
            arrays = dict(file)
        theirs, step = str(arrays.pop("identity")), int(arrays.pop("step"))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{checkpoint} is not a training checkpoint; delete it, or choose another output") from error
    if theirs != identity:
        raise ValueError(f"{checkpoint} is from a run with other settings, {theirs}; repeat those, or delete it")
    optimiser.restore({name: torch.from_numpy(array) for name, array in arrays.items()})
    return step
