"""The style classifier: a student of the Kobayashi labeller, in the labeller's two steps."""

import torch
from torch import Tensor, nn

from fashion_index.labels import STYLES


class ColourNamer(nn.Module):
    """Sorts pixels into tones. A garment's style vector is the share of each tone."""

    def __init__(self, tones: int) -> None:
        super().__init__()
        self.tones = tones
        self.layers = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, tones))

    def logits(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.layers(rgb.float() / 32 - 4)
        return logits

    def forward(self, swatches: Tensor) -> Tensor:
        """[N, S, 3] → [N, tones]"""
        tone = self.logits(swatches).argmax(2)
        shares = torch.zeros(swatches.shape[0], self.tones, device=swatches.device)
        return shares.scatter_add(1, tone, torch.ones_like(tone, dtype=torch.float32) / swatches.shape[1])


class PatternHead(nn.Module):
    """From the three most frequent tones to the 15 patterns."""

    def __init__(self, tones: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tones, 256)
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(256, 192), nn.ReLU(), nn.Linear(192, len(STYLES)))
        nn.init.normal_(self.embedding.weight, std=0.3)

    def logits(self, triples: Tensor) -> Tensor:
        """[N, 3] tones → [N, 15]"""
        logits: Tensor = self.layers(self.embedding(triples).sum(1))
        return logits

    def forward(self, shares: Tensor) -> Tensor:
        return self.logits(leading_tones(shares))


def leading_tones(shares: Tensor) -> Tensor:
    """[N, tones] → the three most frequent, [N, 3]. A tie goes to the earlier tone; the first fills empty places."""
    top, tones = (shares - 1e-6 * torch.arange(shares.shape[1], device=shares.device)).topk(3)
    return torch.where(top > 0, tones, tones[:, :1])
