"""Batches of crops from a window of examples that slides as training goes on."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

Examples = Callable[[int], list[Tensor]]  # an example's number to its (channels, rows, columns) tensors


class Crops:
    """Which crops make a batch depends only on the seed and the step, so that a run can resume.

    Making an example costs more than learning from it, so each stays for a while: `in_use` are kept in memory, and
    `new_per_step` of them are replaced at each step.
    """

    def __init__(self, examples: Examples, seed: int, count: int, side: int, in_use: int, new_per_step: float) -> None:
        self.seed, self.count, self.side, self.in_use, self.new_per_step = seed, count, side, in_use, new_per_step
        self.examples, self.kept = examples, dict[int, list[Tensor]]()

    def _example(self, number: int) -> list[Tensor]:
        if number not in self.kept:
            self.kept[number] = [part.permute(1, 2, 0).contiguous() for part in self.examples(number)]
        return self.kept[number]

    def __call__(self, step: int) -> list[Tensor]:
        rng, first = np.random.default_rng([self.seed, 2, step]), int(step * self.new_per_step)
        self.kept = {number: parts for number, parts in self.kept.items() if number >= first}
        crops = []
        for number in first + rng.integers(self.in_use, size=self.count):
            parts = self._example(int(number))
            # Crops may start outside and be pushed back, so that borders are seen as often as the middle.
            top, left = (np.clip(rng.integers(-4, n - self.side + 5), 0, n - self.side) for n in parts[0].shape[:2])
            crops.append([part[top : top + self.side, left : left + self.side] for part in parts])
        return [torch.stack(parts).permute(0, 3, 1, 2) for parts in zip(*crops, strict=True)]
