"""Muon for the inner convolutions and AdamW for the rest, with a rate that falls to zero."""

import torch
from torch import Tensor, nn


class Optimiser:
    """`model.body` must hold the inner convolutions, in channels-last layout."""

    def __init__(self, model: nn.Module, rate: float) -> None:
        self.model, self.rate = model, rate
        self.kernels = [p for name, p in model.named_parameters() if name.startswith("body.") and p.ndim == 4]
        self.matrices = [_as_matrix(kernel.data) for kernel in self.kernels]  # Muon takes only matrices
        others = [p for p in model.parameters() if all(p is not kernel for kernel in self.kernels)]
        self.parts = [
            torch.optim.Muon(self.matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
        ]

    def step(self, loss: Tensor, step: int, steps: int) -> None:
        self.model.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True).isfinite():
            return  # one degenerate batch should not end a run of hours
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = self.rate * min((step + 1) / 60, 1, (1 - step / steps) / 0.8)
            part.step()

    def state(self) -> dict[str, Tensor]:
        """The model's weights and the optimisers' moments, by flat names."""
        moments = {
            f"{number}/{parameter}/{name}": tensor
            for number, part in enumerate(self.parts)
            for parameter, tensors in part.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        return {**self.model.state_dict(), **moments}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.model.load_state_dict({name: tensor for name, tensor in state.items() if "/" not in name})
        packed = [part.state_dict() for part in self.parts]
        for key, tensor in state.items():
            if "/" in key:
                number, parameter, name = key.split("/")
                # Fused AdamW reads a moment in its parameter's memory layout.
                laid_out = tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
                packed[int(number)]["state"].setdefault(int(parameter), {})[name] = laid_out
        for part, saved in zip(self.parts, packed, strict=True):
            part.load_state_dict(saved)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
