"""Muon for the inner convolutions and AdamW for the rest, with a rate that falls to zero."""

import torch
from torch import Tensor, nn

INNER = "stem.", "body.", "last."  # the modules whose kernels Muon trains
MOMENTUM, DECAY = 0.95, 0.1
WARM_UP = 60  # steps
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the quintic of Jordan et al. (2024)


class Optimiser:
    """PyTorch's own Muon works in bfloat16, which most CPUs only emulate."""

    def __init__(self, model: nn.Module, rate: float) -> None:
        self.model, self.rate, parameters = model, rate, dict(model.named_parameters())
        self.kernels = {name: p for name, p in parameters.items() if name.startswith(INNER) and p.ndim == 4}
        self.momenta = {f"muon/{name}": torch.zeros_like(kernel) for name, kernel in self.kernels.items()}
        others = [p for name, p in parameters.items() if name not in self.kernels]
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, foreach=True)

    def step(self, loss: Tensor, step: int, steps: int) -> None:
        self.model.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True).isfinite():
            return  # one degenerate batch should not end a run of hours
        rate = self.adam.param_groups[0]["lr"] = self.rate * min((step + 1) / WARM_UP, 1, (1 - step / steps) / 0.8)
        self.adam.step()
        for kernel, momentum in zip(self.kernels.values(), self.momenta.values(), strict=True):
            assert kernel.grad is not None
            update = _orthogonalised(kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # as large as AdamW's steps
            kernel.data.mul_(1 - rate * DECAY).sub_(update.view(kernel.shape), alpha=rate * size)

    def state(self) -> dict[str, Tensor]:
        """The model's weights and the optimisers' moments, by flat names."""
        moments = self.adam.state_dict()["state"]
        flat = {f"adam/{number}/{name}": tensor for number in moments for name, tensor in moments[number].items()}
        return {**self.model.state_dict(), **self.momenta, **flat}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.model.load_state_dict({name: tensor for name, tensor in state.items() if "/" not in name})
        packed = self.adam.state_dict()
        for key, tensor in state.items():
            if key in self.momenta:
                self.momenta[key].copy_(tensor)
            elif "/" in key:
                _, number, name = key.split("/")
                packed["state"].setdefault(int(number), {})[name] = tensor
        self.adam.load_state_dict(packed)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Roughly, `matrix` with each singular value set to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    # Every iterate is a small square matrix times the first, so the wide one is needed only twice.
    gram, factor = matrix @ matrix.T, torch.eye(len(matrix), device=matrix.device)
    for _ in range(5):
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        polynomial.diagonal().add_(linear)
        gram, factor = polynomial @ gram @ polynomial, polynomial @ factor
    return factor @ matrix
