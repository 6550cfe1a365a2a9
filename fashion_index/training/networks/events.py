"""The event classifier, for garments and for outfits."""

import torch
from torch import Tensor, nn

from fashion_index.training.networks.encoder import MEANING


class EventHead(nn.Module):
    """A garment's event vector is its logits."""

    def __init__(self, events: int) -> None:
        super().__init__()
        self.logits = nn.Linear(MEANING, events)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.logits(features[:, :MEANING])
        return logits


class OutfitEventHead(nn.Module):
    """For each event, how much the top and the bottom have to say."""

    def __init__(self, events: int) -> None:
        super().__init__()
        self.top = nn.Parameter(torch.full((events,), 0.5))
        self.bottom = nn.Parameter(torch.full((events,), 0.5))

    def forward(self, top: Tensor, bottom: Tensor) -> Tensor:
        return self.top * top + self.bottom * bottom
