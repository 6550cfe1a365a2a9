"""One published generation, open for queries: its items, their vectors, its store and the model that made them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import from_json

from fashion_index.encoding.arrays import Array, Garments
from fashion_index.encoding.model import Model
from fashion_index.errors import QueryError, near_misses
from fashion_index.labels import ROLES, Role
from fashion_index.records import Item
from fashion_index.store.contents import FEED_FIELDS, describe
from fashion_index.store.edge import EdgeStore
from fashion_index.store.filters import Filter, make_filter
from fashion_index.store.manifest import MODELS, SHARD
from fashion_index.store.points import Searched, Store

if TYPE_CHECKING:
    from fashion_index.store.location import Location

ITEMS = TypeAdapter(list[Item])


class Generation:
    """It never changes, and any number of threads may use it. All arrays have one row per item and are read-only."""

    garments: Garments
    product: Array
    """[N] int32: equal for items that share a group or a picture, directly or through other items."""
    in_stock: Array
    """[N] bool."""
    audience: Array
    """[N, 2] int8: positions in `filters.GENDERS` and `filters.AGES`, where 0 is anyone."""

    def __init__(self, location: "Location", name: str, *, thorough: bool = False) -> None:
        self.name = name
        self._location = location
        self._texts: dict[str, Collection[str]] = {}
        with location.explained(), ExitStack() as resources:
            self._contents = contents = resources.enter_context(location.contents(name, thorough=thorough))
            self.manifest = contents.manifest
            self.model = Model.open(resources.enter_context(location.storage.local(f"{MODELS}/{self.manifest.model}")))
            self.garments = contents.garments
            self.product, self.in_stock, self.audience = map(contents.array, ("product", "in_stock", "audience"))
            self._thumbnails = contents.array("thumbnails")
            self._store = resources.enter_context(self._open_store())
            self._store.expect(len(self))
            self._resources = resources.pop_all()

    def __len__(self) -> int:
        return self.manifest.items

    @property
    def ids(self) -> Sequence[str]:
        """In sorted order."""
        return self._contents.ids

    @property
    def fields(self) -> Sequence[str]:
        """What can be filtered on."""
        return self.manifest.fields

    def row_of(self, item_id: str) -> int | None:
        return self._contents.row_of(item_id)

    def items(self, rows: Array | Sequence[int]) -> list[Item]:
        rows, labels = np.asarray(rows, np.intp), self.model.manifest
        described = describe(self._contents.facts(rows), self.garments, rows, labels.categories, labels.events)
        return ITEMS.validate_python(described)

    def thumbnail(self, row: int) -> bytes:
        """A small JPEG of the item."""
        part, offset, length = self._thumbnails[row].tolist()
        with self._location.explained(), self._location.storage.open(self.manifest.thumbnails[part]) as file:
            file.seek(offset)
            return file.read(length)

    def column(self, name: str) -> list[Any]:
        """The values of a feed field or an attribute for all rows, with None for empty cells."""
        if name not in self.fields:
            raise QueryError(f'There is no field "{name}". {near_misses(name, self.fields)}')
        if name == "role":
            return [ROLES[role] for role in self.garments.role.tolist()]
        facts = map(from_json, self._contents.all_facts())
        if name == "category":
            seen = (self.model.manifest.categories[category] for category in self.garments.category.tolist())
            return [fact[name] or category for fact, category in zip(facts, seen, strict=True)]
        return [fact[name] if name in FEED_FIELDS else fact["attributes"].get(name) for fact in facts]

    def texts(self, name: str) -> Collection[str]:
        """The distinct text values of a field, in the order of the rows. Read once, since that parses every item."""
        if name not in self._texts:
            cells = (cell if isinstance(cell, list) else [cell] for cell in self.column(name))
            self._texts[name] = dict.fromkeys(value for cell in cells for value in cell if isinstance(value, str))
        return self._texts[name]

    def filter(
        self,
        where: Mapping[str, Any] | None = None,
        *,
        role: Role | None = None,
        in_stock_only: bool = False,
        audience: tuple[str | None, str | None] = (None, None),
        exclude: Iterable[str] = (),
    ) -> Filter:
        """`where` gives each field a value, a list (any of) or a range. `audience` also keeps what is for anyone."""
        return make_filter(
            where,
            fields=self.fields,
            numeric_fields=self.manifest.numeric_fields,
            role=role,
            in_stock_only=in_stock_only,
            audience=audience,
            exclude=exclude,
        )

    def search(self, vector: Searched, probes: Array, filter: Filter, limit: int) -> list[Array]:
        """For each of the [P, D] probes, up to `limit` rows that pass the filter, best first."""
        if filter.impossible or limit < 1 or not len(probes):
            return [np.empty(0, np.intp) for _ in probes]
        found = self._store.search(vector, probes, filter, min(int(limit), len(self)))
        return [self._contents.rows_of(keys) for keys in found]

    def close(self) -> None:
        self._resources.close()

    def _open_store(self) -> Store:
        if self.manifest.server is None:
            return EdgeStore.view(self._contents.folder / SHARD)
        from fashion_index.store.server import ServerStore

        return ServerStore(self.manifest.server, self.name, patient=False)
