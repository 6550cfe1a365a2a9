"""A garment's palette: a few numbers that say what its colours are and how they spread. Nothing in it is learned."""

import torch
from torch import Tensor

from fashion_index.encoding.colours import OPPONENT

QUANTILES = (0.08, 0.3, 0.5, 0.7, 0.92)
PALETTE = 3 * len(QUANTILES)


def palette_of(swatches: Tensor) -> Tensor:
    """[N, S, 3] uint8 → [N, PALETTE]: quantiles of lightness, red–green and yellow–blue, of the order of 1."""
    axes = ((swatches.float() - 128) @ torch.from_numpy(OPPONENT / 32)).transpose(1, 2)
    places = [int(quantile * swatches.shape[1]) for quantile in QUANTILES]
    return axes.sort(dim=2).values[:, :, places].flatten(1)
