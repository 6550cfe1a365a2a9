"""The training loop that all heads share, and their calibration."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

CHECKS = 20
LEAST_CALIBRATED = 50


def fit(
    module: nn.Module,
    loss: Callable[[], Tensor],
    *,
    steps: int,
    rate: float,
    decay: float = 0,
    merit: Callable[[], float] | None = None,
) -> None:
    """Minimises `loss`, which draws its own batch.

    With `merit`, a figure on held-out data, it ends on the best weights seen, which may be the ones it began with.
    """
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps + 1, pct_start=0.1)
    best, best_weights = -float("inf"), None
    for step in range(steps + 1):
        if merit and (step % max(steps // CHECKS, 1) == 0 or step == steps):
            module.eval()
            with torch.no_grad():
                if (figure := merit()) > best or best_weights is None:
                    best, best_weights = figure, copy.deepcopy(module.state_dict())
        if step < steps:
            module.train()
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
            schedule.step()
    if best_weights:
        module.load_state_dict(best_weights)
    module.eval()


def draw(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,))]


@torch.no_grad()
def calibrate(last: nn.Linear, logits: Tensor, targets: Tensor) -> Tensor:
    """Scales `last`, the layer that gave these held-out logits, to the temperature that fits best; returns them so."""
    if len(logits) < LEAST_CALIBRATED:
        return logits
    scale = min(
        torch.logspace(-0.7, 0.7, 57).tolist(), key=lambda s: float(nn.functional.cross_entropy(logits * s, targets))
    )
    for weights in last.parameters():
        weights.mul_(scale)
    return logits.mul(scale)


def calibration_error(logits: Tensor, targets: Tensor) -> float:
    """The expected gap between confidence and being right, over ten bins. Targets are classes or probabilities."""
    confidence, told = logits.detach().softmax(1).max(1)
    right = (told == targets).float() if targets.ndim == 1 else targets[torch.arange(len(told)), told]
    gaps = torch.zeros(10).index_add(0, (confidence * 10).long().clamp(max=9), confidence - right)
    return float(gaps.abs().sum() / len(told))
