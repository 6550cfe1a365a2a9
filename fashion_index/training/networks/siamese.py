"""The Siamese encoder and its contrastive loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fashion_index.training.networks.palette import PALETTE

SIAMESE = 64
MARGIN = 1.0


class SiameseHead(nn.Module):
    """Both garments of a pair pass through this one network."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = nn.Linear(width, SIAMESE)
        self.palette = nn.Sequential(nn.Linear(PALETTE, 128), nn.ReLU(), nn.Linear(128, SIAMESE))

    def forward(self, features: Tensor, palette: Tensor) -> Tensor:
        return functional.normalize(self.features(features) + self.palette(palette), dim=1)


def contrastive_loss(distances: Tensor, dissimilar: Tensor, margin: float | Tensor = MARGIN) -> Tensor:
    """Each pair's (1 − Y)·½D² + Y·½·max(0, m − D)²."""
    return torch.where(dissimilar, (margin - distances).clamp(min=0), distances).square() / 2
