"""Where batches come from: a window of examples that slides as training goes on, in this process or in workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from depthsr._support.threads import limit_opencv, threads_per_worker

Item = TypeVar("Item")
MakeBatch = Callable[[int, Generator], list[Tensor]]  # for this step


@dataclass(frozen=True)
class Supply:
    """How examples are made and served. With the same values, each step gets the same batch."""

    seed: int = 0
    batch: int = 1  # multiplies the crops in each step, and the new scenes
    workers: int = 0  # processes that make batches in turn


class SlidingPool(Generic[Item]):
    """Making an example costs more than learning from it, so each stays for a while.

    `make` gives the examples of one scene. `scenes` of those are kept, and `new_per_step` are replaced at each step.
    Each worker keeps its own part. What is drawn depends only on the step, so that a run can resume.
    """

    def __init__(self, make: Callable[[Generator], list[Item]], supply: Supply, scenes: int, new_per_step: float):
        self.make, self.seed, self.parts = make, supply.seed, max(supply.workers, 1)
        self.scenes, self.new_per_step = -(-scenes // self.parts), new_per_step * supply.batch / self.parts
        self.kept = dict[int, list[Item]]()

    def draw(self, step: int, rng: Generator) -> Item:
        first = int(step * self.new_per_step)
        number = first + int(rng.integers(self.scenes))
        if number not in self.kept:
            self.kept = {older: items for older, items in self.kept.items() if older >= first}
            self.kept[number] = self.make(np.random.default_rng([self.seed, 1, number, step % self.parts]))
        return self.kept[number][rng.integers(len(self.kept[number]))]


@dataclass(frozen=True)
class _Steps(Dataset[list[Tensor]]):
    make: MakeBatch
    seed: int

    def __getitem__(self, step: int) -> list[Tensor]:
        return self.make(step, np.random.default_rng([self.seed, 2, step]))


def batches(make: MakeBatch, supply: Supply, steps: range) -> Iterator[list[Tensor]]:
    """One batch for each step. With workers, `make` must be picklable."""
    loader = DataLoader(
        _Steps(make, supply.seed),
        batch_size=None,
        sampler=steps,
        num_workers=supply.workers,
        multiprocessing_context="spawn" if supply.workers else None,  # a fork would wait for OpenCV's lost threads
        worker_init_fn=_start_worker,
        prefetch_factor=6 if supply.workers else None,  # a new scene holds a worker up for many steps
    )
    with threads_per_worker(1):
        return iter(loader)


def _start_worker(worker: int) -> None:
    limit_opencv()
