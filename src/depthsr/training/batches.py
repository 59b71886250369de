"""Batches of crops from a window of examples that slides as training goes on."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

Item = TypeVar("Item")


class SlidingPool(Generic[Item]):
    """Making an example costs more than learning from it, so each stays for a while.

    `make` gives the examples of one scene. `scenes` of those are kept, and `new_per_step` are replaced at each step.
    What is drawn depends only on the seed and the step, so that a run can resume.
    """

    def __init__(self, make: Callable[[Generator], list[Item]], seed: int, scenes: int, new_per_step: float) -> None:
        self.make, self.seed, self.scenes, self.new_per_step = make, seed, scenes, new_per_step
        self.kept = dict[int, list[Item]]()

    def draw(self, step: int, rng: Generator) -> Item:
        first = int(step * self.new_per_step)
        self.kept.pop(first - 1, None)
        number = first + int(rng.integers(self.scenes))
        if number not in self.kept:
            self.kept[number] = self.make(np.random.default_rng([self.seed, 1, number]))
        return self.kept[number][rng.integers(len(self.kept[number]))]
