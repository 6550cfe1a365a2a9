"""The stages that run the encoder: over the whole feed, and over several views of each subject."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from fashion_index.encoding.arrays import Array, Encoded
from fashion_index.encoding.manifest import ENCODER, Manifest
from fashion_index.encoding.model import Model, checksum
from fashion_index.encoding.sessions import Encoder
from fashion_index.indexing.embed import encode_feed
from fashion_index.training.failures import note_failures
from fashion_index.training.networks.palette import palette_of
from fashion_index.training.networks.roles import RoleHead
from fashion_index.training.run import Figures, Inputs, Run, read_arrays, write_arrays
from fashion_index.training.scenes.staging import Stager
from fashion_index.training.stages.encoder import encoder_file, subjects_in

VIEWS = 3  # of each subject: its own picture, then staged ones
BATCH = 32


@dataclass(frozen=True)
class Seen:
    """N pictures that have been through the encoder, and what is known of each."""

    features: Tensor
    """[N, 3, F] float16"""
    swatches: Tensor
    """[N, 3, S, 3] uint8"""
    roles: Tensor
    """[N]: a position in `labels.ROLES`, or `UNKNOWN`."""
    ids: Array
    categories: Array
    groups: Array

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = read_arrays(folder)
        features, swatches, roles = (torch.from_numpy(arrays[name]) for name in ("features", "swatches", "roles"))
        return cls(features, swatches, roles, arrays["ids"], arrays["categories"], arrays["groups"])

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @torch.no_grad()
    def garments(self, head: RoleHead) -> tuple[Tensor, Tensor, Tensor]:
        """Each picture's role [N], from `head` where it is unknown, and that role's features [N, F] and palette."""
        told = torch.cat([head.roles(part.float()) for part in self.features.split(4096)])
        role, rows = torch.where(self.roles >= 0, self.roles, told), torch.arange(len(told))
        palettes = torch.cat([palette_of(part) for part in self.swatches[rows, role].split(4096)])
        return role, self.features[rows, role].float(), palettes


def encode_examples(run: Run, inputs: Inputs, out: Path) -> Figures:
    """The feed takes the same path as in `index`, with a cache that outlives this stage."""
    file, size = encoder_file(run, inputs)
    model = Model(file.parent, Manifest.model_construct(size=size, checksums={ENCODER: checksum(file)}))  # type: ignore[call-arg]
    quiet = run.all_settings.index.model_copy(update={"progress": False})
    seen = encode_feed(run.feed, model, run.work / "cache", fetch=run.all_settings.fetch, index=quiet, in_process=True)
    note_failures(run, (failure.id for failure in seen.failures))
    examples = [run.examples[row] for row in seen.rows]
    _write(out, seen.encoded, [(e.id, e.role, e.category, e.group) for e in examples])
    return {"pictures.used": len(examples), "pictures.failed": len(seen.failures)}


def encode_views(run: Run, inputs: Inputs, out: Path) -> None:
    """Row `VIEWS * i` is subject i's own picture, and the rows after it are its staged views."""
    cv2.setNumThreads(1)
    encoder, subjects = Encoder(*encoder_file(run, inputs), threads=torch.get_num_threads()), subjects_in(inputs)
    stager, batches = Stager(subjects, encoder.size, np.random.default_rng(run.settings.seed)), []
    for start in range(0, len(subjects), BATCH):
        views = [
            stager.view(index).photo if view else stager.plain(index)
            for index in range(start, min(start + BATCH, len(subjects)))
            for view in range(VIEWS)
        ]
        batches.append(encoder.encode(np.stack(views)))
    # A shop's own names for its categories, unless this is the starter, which speaks for no shop.
    named = {example.id: example.category for example in run.examples} if run.base else {}
    labels = [(s.id, s.role, named.get(s.id, "" if run.base else s.category), s.group) for s in subjects]
    _write(out, Encoded.join(batches), [label for label in labels for _ in range(VIEWS)])


def _write(out: Path, encoded: Encoded, labels: list[tuple[str, int, str, str]]) -> None:
    ids, roles, categories, groups = map(np.array, zip(*labels, strict=True))
    write_arrays(out, **encoded.arrays(), ids=ids, roles=roles, categories=categories, groups=groups)
