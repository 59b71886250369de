"""A training step as a CUDA graph. Its thousands of small kernels take longer to launch one by one than to run."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

REHEARSALS = 2  # ordinary steps before a recording, in which libraries choose their kernels and make their state


class Replayed:
    """Calls `step` with tensors on the current GPU and stream. It must never wait for the GPU, or read its results."""

    def __init__(self, step: Callable[..., None]) -> None:
        self.step, self.calls = step, Counter[torch.Size]()
        self.graphs = dict[torch.Size, tuple[torch.cuda.CUDAGraph, list[Tensor]]]()

    def __call__(self, *batch: Tensor) -> None:
        shape = batch[0].shape
        self.calls[shape] += 1
        if self.calls[shape] <= REHEARSALS:
            self.step(*(part.cuda() for part in batch))
            return
        if shape not in self.graphs:
            graph, inputs = self.graphs[shape] = torch.cuda.CUDAGraph(), [part.cuda() for part in batch]
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
                self.step(*inputs)
        graph, inputs = self.graphs[shape]
        for place, part in zip(inputs, batch, strict=True):
            place.copy_(part, non_blocking=True)
        graph.replay()
