"""Builds a generation beside the current one, ready for the pointer to name it."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from fashion_index.encoding.arrays import Array, Garments
from fashion_index.encoding.model import Model
from fashion_index.indexing.cache import Cache
from fashion_index.indexing.plan import Plan
from fashion_index.indexing.tagging import write_garments, write_listing
from fashion_index.labels import ROLES
from fashion_index.progress import progress_bar
from fashion_index.store.contents import Contents, describe
from fashion_index.store.edge import EdgeStore
from fashion_index.store.filters import payload, payload_indexes
from fashion_index.store.location import Location
from fashion_index.store.manifest import (
    GENERATIONS,
    MANIFEST,
    SERVER,
    SHARD,
    Manifest,
    Server,
    measure,
    new_generation_name,
)
from fashion_index.store.points import DISTANCES, Points, Store

UPSERTED_ROWS = 512
REBUILT_FROM = 0.5  # the share of changes from which a new shard is cheaper than a clone


def build_generation(
    location: Location,
    plan: Plan,
    model: Model,
    cache: Cache,
    previous: Contents | None,
    *,
    server: Server | None,
    starter: bool,
    show: bool,
) -> Manifest:
    """Writes a whole generation, which no reader sees until the pointer names it."""
    name, storage = new_generation_name(), location.storage
    with storage.staged(f"{GENERATIONS}/{name}") as folder:
        thumbnails = write_listing(folder, plan, cache)
        garments = write_garments(folder, plan, model, cache, previous, show=show)
        if server:  # noted first, so that clean-up finds the collection of a run that is killed
            storage.write(f"{GENERATIONS}/{name}/{SERVER}", server.dump())
        store, rows = _server_store(server, name, garments) if server else _edge_store(folder, plan, garments, previous)
        with store:
            store.index_payload(payload_indexes(plan.listing.numeric_fields))
            _upsert(store, rows, plan, garments, model, show=show)
            with progress_bar("Optimising", show=show):
                store.optimize()
            store.expect(len(garments))
        manifest = Manifest(
            name=name,
            created=datetime.now(UTC),
            items=len(garments),
            roles={role: int((garments.role == number).sum()) for number, role in enumerate(ROLES)},
            model=model.id,
            starter=starter,
            server=server,
            fields=plan.listing.fields,
            numeric_fields=plan.listing.numeric_fields,
            thumbnails=thumbnails,
            files=measure(folder),
        )
    storage.write(f"{GENERATIONS}/{name}/{MANIFEST}", manifest.dump())
    return manifest


def _edge_store(folder: Path, plan: Plan, garments: Garments, previous: Contents | None) -> tuple[Store, Array]:
    """The store, and the rows that it still lacks."""
    changed = np.flatnonzero(~plan.unchanged)
    if previous is None or previous.manifest.server or len(changed) + len(plan.removed) >= REBUILT_FROM * len(garments):
        return EdgeStore.create(folder / SHARD, _widths(garments)), np.arange(len(garments))
    store = EdgeStore.clone(previous.folder / SHARD, folder / SHARD)
    store.delete(plan.removed)
    return store, changed


def _server_store(server: Server, generation: str, garments: Garments) -> tuple[Store, Array]:
    from fashion_index.store.server import ServerStore

    store = ServerStore(server, generation)
    store.create(_widths(garments))
    return store, np.arange(len(garments))


def _widths(garments: Garments) -> dict[str, int]:
    return {name: getattr(garments, name).shape[1] for name in DISTANCES}


def _upsert(store: Store, rows: Array, plan: Plan, garments: Garments, model: Model, *, show: bool) -> None:
    listing, labels, audiences = plan.listing, model.manifest, plan.listing.audiences()
    with progress_bar("Upserting", len(rows), show=show) as advance:
        for start in range(0, len(rows), UPSERTED_ROWS):
            some = rows[start : start + UPSERTED_ROWS]
            items = describe((listing.facts[row] for row in some), garments, some, labels.categories, labels.events)
            payloads = [
                payload(item, *audience) for item, audience in zip(items, audiences[some].tolist(), strict=True)
            ]
            vectors = {name: getattr(garments, name)[some] for name in DISTANCES}
            store.upsert(Points([item["id"] for item in items], vectors, payloads))
            advance(len(some))
