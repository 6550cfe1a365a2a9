"""The match vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class MatchHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.look = nn.Linear(width, 160)

    def forward(self, features: Tensor, palette: Tensor, role: Tensor) -> Tensor:
        return torch.cat([functional.normalize(self.look(features), dim=1), palette], dim=1)
