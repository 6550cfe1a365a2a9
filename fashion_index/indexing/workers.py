"""Runs the embedder over many pictures: in threads of this process, or on Ray Data."""

import secrets
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from fashion_index.cluster import ray_cluster, usable_cpus
from fashion_index.config.feed import FetchSettings
from fashion_index.encoding.arrays import Array
from fashion_index.encoding.model import Model
from fashion_index.errors import FashionIndexError
from fashion_index.indexing.cache import PART_ROWS, Cache
from fashion_index.indexing.embedder import Embedder, Outcome, Request
from fashion_index.store.storage import Storage

SMALLEST_BATCH = 32
BATCHES_PER_WORKER = 4


@dataclass(frozen=True)
class Assignment:
    """All that a worker on any machine needs. It reads the model, and writes the cache, on shared storage."""

    model: tuple[Storage, str]
    storage: Storage
    cached: Array
    fetch: FetchSettings
    remote_feed: bool
    token: str = field(default_factory=secrets.token_hex)

    def embedder(self, model: Model) -> Embedder:
        cache = Cache(self.storage, model.encoder_id)
        return Embedder(model, cache, self.cached, self.fetch, remote_feed=self.remote_feed)


def in_threads(requests: Sequence[Request], assignment: Assignment, model: Model) -> Generator[list[Outcome]]:
    """Decoding and inference release the GIL, so threads fill a few CPUs with nothing to start."""
    cpus = usable_cpus()
    with ThreadPoolExecutor(cpus) as pool, closing(assignment.embedder(model)) as embedder:
        batches = [pool.submit(embedder, batch) for batch in _batches(requests, cpus)]
        try:
            for done in as_completed(batches):
                yield done.result()
        finally:  # after an error or an interrupt, what is under way gets a moment to reach the cache
            embedder.stop()
            wait(batches, timeout=1)


def on_ray(
    requests: Sequence[Request], assignment: Assignment, *, address: str | None, verbose: bool
) -> Generator[list[Outcome]]:
    """One task for each batch, so a lost worker costs only that. No actor holds a CPU, so even one CPU is enough."""
    import ray.data

    with ray_cluster(address, verbose=verbose) as cpus:
        blocks = [_table(batch, Request._fields) for batch in _batches(requests, cpus)]
        shared = replace(assignment, fetch=_share(assignment.fetch, min(cpus, len(blocks))))
        dataset = ray.data.from_arrow(blocks)
        dataset.context.enable_progress_bars = False
        dataset.context.raise_original_map_exception = True
        dataset.context.execution_no_progress_timeout_s = -1  # each fetch has its own time-out
        outcomes = dataset.map_batches(
            partial(_embed, assignment=shared), batch_size=None, batch_format="pyarrow", num_cpus=1
        )
        try:
            for table in outcomes.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                yield list(map(Outcome, *pa.table(table).to_pydict().values()))
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), OSError | FashionIndexError):
                raise cause from None
            raise FashionIndexError(f"Ray failed; run again to resume, with --verbose for its logs. {error}") from error


_embedders: dict[str, Embedder] = {}
_resources = ExitStack()


def _embed(block: pa.Table, assignment: Assignment) -> pa.Table:
    """A Ray task. Its process keeps the model and its connections from one task to the next."""
    if assignment.token not in _embedders:
        _resources.close()
        _embedders.clear()
        storage, folder = assignment.model
        model = Model.open(_resources.enter_context(storage.local(folder)))
        _embedders[assignment.token] = _resources.enter_context(closing(assignment.embedder(model)))
    requests = list(map(Request, *block.to_pydict().values()))
    return _table(_embedders[assignment.token](requests), Outcome._fields)


def _batches(requests: Sequence[Request], workers: int) -> list[Sequence[Request]]:
    size = min(max(SMALLEST_BATCH, len(requests) // (BATCHES_PER_WORKER * workers)), PART_ROWS)
    return [requests[start : start + size] for start in range(0, len(requests), size)]


def _share(fetch: FetchSettings, workers: int) -> FetchSettings:
    """A host should see no more connections from all workers together than the settings allow."""
    limits = {name: max(1, getattr(fetch, name) // workers) for name in ("connections_per_host", "connections")}
    return fetch.model_copy(update=limits)


def _table(rows: Sequence[tuple[str, ...]], names: Sequence[str]) -> pa.Table:
    return pa.table([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], list(names))
