"""Writes a generation's arrays. Tags are carried over where they still hold, and else made from the cache."""

import errno
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from fashion_index.encoding.arrays import Array, Garments
from fashion_index.encoding.model import Model
from fashion_index.indexing.cache import THUMBNAILS, Cache
from fashion_index.indexing.listing import NO_ROLE
from fashion_index.indexing.plan import Plan
from fashion_index.labels import ROLES
from fashion_index.progress import progress_bar
from fashion_index.store.contents import Contents, write_facts

CARRIED_ROWS = 8192
SPARE_BYTES, BYTES_PER_POINT = 8 << 20, 2000


def write_listing(folder: Path, plan: Plan, cache: Cache) -> list[str]:
    """Writes all that does not come from the model, and returns the files that hold the thumbnails."""
    listing, entries = plan.listing, [cache.entries[picture] for picture in plan.pictures]
    parts = {part: number for number, part in enumerate(dict.fromkeys(entry.part for entry in entries))}
    arrays = {
        "pictures": np.array(plan.pictures, "S32"),
        "stated_roles": listing.stated_roles(),
        "product": listing.products(plan.pictures),
        "in_stock": listing.items["in_stock"].to_numpy(),
        "audience": listing.audiences(),
        "thumbnails": np.array([(parts[entry.part], entry.offset, entry.length) for entry in entries], np.int32),
    }
    write_facts(folder, listing.ids, listing.facts)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    return [part + THUMBNAILS for part in parts]


def write_garments(
    folder: Path, plan: Plan, model: Model, cache: Cache, previous: Contents | None, *, show: bool
) -> Garments:
    """The arrays are filled on disk, so a catalogue need not fit in memory."""
    count = len(plan.pictures)
    arrays: dict[str, Array] = {}
    with progress_bar("Tagging", count, show=show) as advance:
        for rows, garments in _tagged(plan, model, cache, previous):
            if not arrays:
                _require_room(folder, plan, garments)
            for name, array in garments.arrays().items():
                if name not in arrays:
                    arrays[name] = open_memmap(folder / f"{name}.npy", "w+", array.dtype, (count, *array.shape[1:]))
                arrays[name][rows] = array
            advance(len(rows))
    return Garments(**{name: np.asarray(array) for name, array in arrays.items()})


def _tagged(plan: Plan, model: Model, cache: Cache, previous: Contents | None) -> Iterator[tuple[Array, Garments]]:
    carried, fresh = np.flatnonzero(plan.tagged), np.flatnonzero(~plan.tagged)
    if previous:
        for start in range(0, len(carried), CARRIED_ROWS):
            rows = carried[start : start + CARRIED_ROWS]
            yield rows, previous.garments[plan.previous_rows[rows]]
    stated = plan.listing.stated_roles()
    for positions, encoded in cache.read([plan.pictures[row] for row in fresh.tolist()]):
        rows = fresh[positions]
        yield rows, model.tag(encoded, [None if role == NO_ROLE else ROLES[role] for role in stated[rows].tolist()])


def _require_room(folder: Path, plan: Plan, sample: Garments) -> None:
    """These arrays and Qdrant's are written through memory maps, where a full disk kills the process without a word."""
    row_bytes = sum(array[0].nbytes for array in sample.arrays().values())
    # The arrays, the shard, and the shard's second copy while it is optimised.
    needed = (
        SPARE_BYTES + len(plan.pictures) * (3 * row_bytes + 2 * BYTES_PER_POINT) + 4 * sum(map(len, plan.listing.facts))
    )
    if (free := shutil.disk_usage(folder).free) < needed:
        raise OSError(errno.ENOSPC, f"a generation needs {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free")
