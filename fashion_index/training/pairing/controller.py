"""The memory's write controller, after MANTRA and GR-MANN.

An outfit is read against the memory. The error e is how far the best of the K bottoms that come back is from the true
one, and the outfit is written when P = σ(w·e + b) > 0.5. Any other is counted to the slot that foretold it.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from fashion_index.config.train import MemorySettings
from fashion_index.encoding.arrays import Array
from fashion_index.encoding.memory import Memory
from fashion_index.training.fitting import fit
from fashion_index.training.pairing.wardrobe import Wardrobe

ALWAYS_ROOM_FOR = 256  # outfits: when they are so few, each one counts
SAME_BOTTOM = 0.1  # the gap between two looks at which e = 0.5
LESSONS = 2000


class Controller(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.w, self.b = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def forward(self, errors: Tensor) -> Tensor:
        return (self.w * errors + self.b).sigmoid()

    def learn(self, errors: Tensor) -> None:
        def loss() -> Tensor:
            write: Tensor = self(errors)
            return (errors * (1 - write) + (1 - errors) * write)[balanced].mean()

        # Where nearly all errors are high, the loss gets stuck at always writing: weigh both sides alike.
        sides = [side for side in (torch.where(errors > 0.5)[0], torch.where(errors <= 0.5)[0]) if len(side)]
        balanced = torch.cat([side[torch.arange(LESSONS) % len(side)] for side in sides])
        fit(self, loss, steps=60, rate=1.0)


def keep_all(wardrobe: Wardrobe, pairs: Array) -> Memory:
    tops, bottoms = wardrobe.looks[pairs.T]
    return Memory(tops, bottoms, np.ones(len(pairs), np.float32), wardrobe.ids[pairs])


def write_memory(wardrobe: Wardrobe, pairs: Array, settings: MemorySettings, rng: np.random.Generator) -> Memory:
    """The fullest memory that fits the settings."""
    room = min(max(int(settings.share * len(pairs)), ALWAYS_ROOM_FOR), settings.capacity)
    pairs = rng.permutation(pairs)
    for breadth, tolerance in _ever_stricter(room):
        controller = _taught(wardrobe.looks, pairs[: 2 * LESSONS], breadth, tolerance)
        if memory := _write(wardrobe, pairs, controller, breadth, tolerance, room):
            return memory
    raise AssertionError("a wide enough tolerance writes a single outfit")


def _ever_stricter(room: int) -> Iterator[tuple[int, float]]:
    """A broader read foretells more outfits; once it is the whole memory, so does taking alike bottoms for the same."""
    yield from ((breadth, SAME_BOTTOM) for breadth in (4, 16, 64, 128, 256, 512) if breadth < room)
    yield from ((room, SAME_BOTTOM * 1.3**step) for step in range(40))


def _errors(
    tops: Tensor, bottoms: Tensor, keys: Tensor, values: Tensor, breadth: int, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Each outfit's e, and the slot that foretold it best."""
    nearness, gaps = tops @ keys.T, (3 - bottoms @ values.T).clamp(min=0)
    if breadth < len(keys):
        gaps[nearness < nearness.topk(breadth).values[:, -1:]] = 6
    slots = (gaps - 1e-3 * nearness).argmin(1)  # of equal bottoms, the one with the nearest top
    return 1 - 0.5 ** (gaps[torch.arange(len(slots)), slots] / tolerance), slots


def _taught(looks: Array, pairs: Array, breadth: int, tolerance: float) -> Controller:
    """It learns from the errors of all these outfits against a memory of half of them."""
    tops, bottoms = torch.from_numpy(looks[pairs.T])
    controller = Controller()
    controller.learn(_errors(tops, bottoms, tops[::2], bottoms[::2], breadth, tolerance)[0])
    return controller


@torch.no_grad()
def _write(
    wardrobe: Wardrobe, pairs: Array, controller: Controller, breadth: int, tolerance: float, room: int
) -> Memory | None:
    """None if more than `room` outfits would be written."""
    looks = torch.from_numpy(wardrobe.looks)
    keys, values, sums = torch.zeros(3, room, looks.shape[1])
    counts, written, start = torch.zeros(room), pairs[:0], 0
    while start < len(pairs):
        # Outfits read together cannot foretell each other, so few are read together while the memory is small.
        size, batch = len(written), pairs[start : start + 1 + min(len(written) // 64, 255)]
        tops, bottoms = looks[batch.T]
        write, slots = torch.ones(1, dtype=torch.bool), torch.zeros(1, dtype=torch.long)
        if size:
            errors, slots = _errors(tops, bottoms, keys[:size], values[:size], breadth, tolerance)
            write = controller(errors) > 0.5
        if size + write.sum() > room:
            return None
        slots[write] = size + torch.arange(int(write.sum()))
        keys[slots[write]], values[slots[write]] = tops[write], bottoms[write]
        sums.index_add_(0, slots, tops)
        counts.index_add_(0, slots, torch.ones(len(slots)))
        written, start = np.concatenate([written, batch[write.numpy()]]), start + len(batch)
    size = len(written)
    return Memory(
        (sums[:size] / counts[:size, None]).numpy(), values[:size].numpy(), counts[:size].numpy(), wardrobe.ids[written]
    )
