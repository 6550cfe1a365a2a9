"""All the heads, joined into the two graphs that a model runs after its encoder."""

import torch
from torch import Tensor, nn

from fashion_index.training.networks.events import EventHead, OutfitEventHead
from fashion_index.training.networks.match import MatchHead
from fashion_index.training.networks.palette import palette_of
from fashion_index.training.networks.roles import RoleHead
from fashion_index.training.networks.siamese import SiameseHead
from fashion_index.training.networks.style import ColourNamer, PatternHead


class GarmentHeads(nn.Module):
    INPUTS = ("features", "swatches", "told")
    OUTPUTS = ("role", "category", "events", "siamese", "match", "style_vector", "event_vector")

    def __init__(
        self, *, roles: RoleHead, siamese: SiameseHead, match: MatchHead, namer: ColourNamer, events: EventHead
    ) -> None:
        super().__init__()
        self.roles, self.siamese, self.match, self.namer, self.events = roles, siamese, match, namer, events

    def forward(self, features: Tensor, swatches: Tensor, told: Tensor) -> tuple[Tensor, ...]:
        """Features [N, 3, F], swatches [N, 3, S, 3], and each garment's role as the feed tells it, or −1."""
        role = torch.where(told >= 0, told, self.roles.roles(features))
        rows = torch.arange(features.shape[0])
        features, swatches = features[rows, role], swatches[rows, role]
        palette, event_vector = palette_of(swatches), self.events(features)
        return (
            role,
            self.roles.category_logits(features, role).argmax(1),
            event_vector.softmax(1),
            self.siamese(features, palette),
            self.match(features, palette, role),
            self.namer(swatches),
            event_vector,
        )


class OutfitHeads(nn.Module):
    INPUTS = ("top_style", "bottom_style", "top_event", "bottom_event")
    OUTPUTS = ("styles", "events")

    def __init__(self, *, patterns: PatternHead, outfit_events: OutfitEventHead) -> None:
        super().__init__()
        self.patterns, self.outfit_events = patterns, outfit_events

    def forward(
        self, top_style: Tensor, bottom_style: Tensor, top_event: Tensor, bottom_event: Tensor
    ) -> tuple[Tensor, Tensor]:
        styles = self.patterns((top_style + bottom_style) / 2)
        return styles.softmax(1), self.outfit_events(top_event, bottom_event).softmax(1)
