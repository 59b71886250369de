"""The one training loop, with checkpoints that resume."""

import json
import subprocess
import time
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import depthsr
from depthsr._support.atomic import replacing
from depthsr._support.threads import limit_opencv, thread_count
from depthsr.learned.models import weights
from depthsr.training.batches import MakeBatch, Supply, batches
from depthsr.training.optimiser import Optimiser

CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class TrainingStage:
    """What to train, on what, and for how long."""

    network: nn.Module  # with what `weights.save` needs
    batch: MakeBatch
    loss: Callable[..., Tensor]  # of a batch's tensors
    supply: Supply
    steps: int
    rate: float
    identity: dict[str, Any]  # what else a run must share with a checkpoint to resume from it


def train(
    stage: TrainingStage,
    output: Path,
    device: str = "cpu",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Train, then write the weights to `output`. Run again after a stop, it goes on from the checkpoint beside it."""
    weights.check_device(device)
    limit_opencv()
    torch.set_num_threads(thread_count())
    torch.set_flush_denormal(True)  # the odds of a hopeless option reach them, and they are slow
    network = stage.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network, stage.rate)
    checkpoint = output.with_suffix(".checkpoint.npz")
    settings = {**stage.identity, **asdict(stage.supply), "steps": stage.steps, "rate": stage.rate}
    source = _source()
    identity = json.dumps(settings, sort_keys=True)
    first = _resume(checkpoint, identity, optimiser) if checkpoint.exists() else 0
    _save(checkpoint, identity, optimiser, first)  # an unwritable folder should show now, not hours from now
    saved_at, halved = time.monotonic(), _has_bfloat16(device)
    for step, batch in enumerate(batches(stage.batch, stage.supply, range(first, stage.steps)), first):
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=halved):
            loss = stage.loss(*(part.to(device) for part in batch))
        optimiser.step(loss, step, stage.steps)
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            _save(checkpoint, identity, optimiser, step + 1)
            saved_at = time.monotonic()
        progress(step + 1, stage.steps)
    weights.save(network.to("cpu", memory_format=torch.contiguous_format), output, settings | source)
    checkpoint.unlink()


def _source() -> dict[str, str | None]:
    """The package's version and, in a clone, its commit."""
    clone = Path(depthsr.__file__).parents[2]
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    commit = subprocess.check_output(command, cwd=clone, text=True).strip() if (clone / ".git").exists() else None
    return {"version": depthsr.__version__, "commit": commit}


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
