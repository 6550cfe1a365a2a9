"""The heads' weights as they pass between stages, under the names that they have in a model's ONNX files."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from fashion_index.encoding.manifest import GARMENTS, OUTFITS
from fashion_index.training.onnx_files import read_weights
from fashion_index.training.run import Inputs, Run

Weights = dict[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)
WEIGHTS = "weights.npz"


def save_heads(folder: Path, **heads: nn.Module) -> None:
    state = nn.ModuleDict(heads).state_dict()
    np.savez(folder / WEIGHTS, allow_pickle=False, **{name: values.cpu().numpy() for name, values in state.items()})


def latest_weights(run: Run, inputs: Inputs) -> Weights:
    """The base model's, replaced by those that the needed stages trained."""
    weights: Weights = {}
    if run.base:
        weights = read_weights(run.base.path / GARMENTS) | read_weights(run.base.path / OUTFITS)
    for folder in inputs.values():
        if (folder / WEIGHTS).exists():
            with np.load(folder / WEIGHTS) as arrays:
                weights |= {name: torch.from_numpy(values) for name, values in arrays.items()}
    return weights


@torch.no_grad()
def restore(head: Module, name: str, weights: Weights) -> Module:
    """Gives `head` the weights saved under `name`, if any.

    Where it has grown, by new events or a larger backbone's features, the new weights are zero.
    """
    if any(key.startswith(f"{name}.") for key in weights):
        for key, values in head.state_dict().items():
            if values.is_floating_point():
                saved = weights[f"{name}.{key}"]
                shared = tuple(slice(min(sizes)) for sizes in zip(saved.shape, values.shape, strict=True))
                values.zero_()[shared] = saved[shared]
    return head.eval()
