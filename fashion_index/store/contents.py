"""A generation's items and arrays, as plain files that are mapped into memory. Rows are in the order of their ids."""

import mmap
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from fashion_index.encoding.arrays import Array, Garments
from fashion_index.labels import ROLES, STYLES
from fashion_index.records import Item
from fashion_index.store.manifest import Manifest
from fashion_index.store.points import key_of

IDS, FACTS = "ids.json", "facts.jsonl"
GARMENT_ARRAYS = tuple(field.name for field in fields(Garments))


class Contents:
    """`facts` are what the feed says of an item, as one line of JSON; `garments` are what its picture shows."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.garments = Garments(**{name: self.array(name) for name in GARMENT_ARRAYS})
        self._keys, self._key_rows, self._offsets = map(self.array, ("keys", "key_rows", "offsets"))
        with (folder / FACTS).open("rb") as file:
            self._facts = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def array(self, name: str) -> Array:
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    @cached_property
    def ids(self) -> list[str]:
        ids: list[str] = from_json((self.folder / IDS).read_bytes(), cache_strings=False)
        return ids

    def row_of(self, item_id: str) -> int | None:
        key = np.uint64(key_of(item_id))
        place = self._keys.searchsorted(key)
        return int(self._key_rows[place]) if place < len(self._keys) and self._keys[place] == key else None

    def rows_of(self, keys: Array) -> Array:
        """The rows of keys that are known to be there."""
        rows: Array = self._key_rows[self._keys.searchsorted(keys)]
        return rows

    def all_facts(self) -> list[bytes]:
        return self._facts[:-1].split(b"\n")

    def facts(self, rows: Array) -> list[bytes]:
        bounds = zip(self._offsets[rows].tolist(), self._offsets[rows + 1].tolist(), strict=True)
        return [self._facts[start:end] for start, end in bounds]


def write_facts(folder: Path, ids: Sequence[str], facts: Sequence[bytes]) -> None:
    (folder / IDS).write_bytes(to_json(ids))
    with (folder / FACTS).open("wb") as file:
        file.writelines(line + b"\n" for line in facts)
    np.save(folder / "offsets.npy", np.cumsum([0, *(len(line) + 1 for line in facts)]))
    keys = np.array([key_of(item_id) for item_id in ids], np.uint64)
    order = keys.argsort()
    np.save(folder / "keys.npy", keys[order])
    np.save(folder / "key_rows.npy", order)


def describe(
    facts: Iterable[bytes], garments: Garments, rows: Array, categories: Sequence[str], events: Sequence[str]
) -> list[dict[str, Any]]:
    """The fields of an `Item` for each of `rows`, whose lines are `facts`. The feed's category beats the picture's."""
    tags = (garments.role, garments.category, garments.colors, garments.color_shares, garments.styles, garments.events)
    described = []
    for line, role, category, colors, shares, style, event in zip(
        facts, *(t[rows].tolist() for t in tags), strict=True
    ):
        item = from_json(line)
        item["role"] = ROLES[role]
        item["category"] = item["category"] or categories[category]
        item["colors"] = [{"rgb": rgb, "share": share} for rgb, share in zip(colors, shares, strict=True) if share]
        item["styles"] = dict(zip(STYLES, style, strict=True))
        item["events"] = dict(zip(events, event, strict=True))
        described.append(item)
    return described


FEED_FIELDS = tuple(name for name in Item.model_fields if name not in ("colors", "styles", "events", "attributes"))
