"""Role and category, from the picture."""

import torch
from torch import Tensor, nn

from fashion_index.labels import ROLES
from fashion_index.training.networks.encoder import MEANING

HANDICAPS = (0.4, 1.0, 0.0)  # logits, by role


class RoleHead(nn.Module):
    category_roles: Tensor

    def __init__(self, category_roles: list[int]) -> None:
        super().__init__()
        self.role = nn.Linear(MEANING, len(ROLES))
        self.category = nn.Linear(MEANING, len(category_roles))
        self.register_buffer("category_roles", torch.tensor(category_roles), persistent=False)

    def role_logits(self, features: Tensor) -> Tensor:
        """[N, 3, F] → [N, 3]"""
        logits: Tensor = self.role(features[..., :MEANING].mean(1))
        return logits

    def roles(self, features: Tensor) -> Tensor:
        """[N, 3, F] → [N]. A hat offered as a skirt is worse than a skirt left out: `other` wins close calls."""
        return (self.role_logits(features) - torch.tensor(HANDICAPS)).argmax(1)

    def category_logits(self, features: Tensor, role: Tensor) -> Tensor:
        """The features of each garment's own role, [N, F] → [N, categories]. Other roles' categories are ruled out."""
        logits: Tensor = self.category(features[:, :MEANING])
        return logits - 1e4 * (self.category_roles != role[:, None])
