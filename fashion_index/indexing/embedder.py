"""The stage that turns sources into cache entries: fetch, decode, one encoder pass. It knows nothing of Ray."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from fashion_index.catalogue.fetch import Fetched, Fetcher, scrub
from fashion_index.catalogue.images import fit, prepare
from fashion_index.config.feed import FetchSettings
from fashion_index.encoding.arrays import Array, Encoded
from fashion_index.encoding.model import Model
from fashion_index.encoding.sessions import Encoder
from fashion_index.errors import ImageError
from fashion_index.indexing.cache import Cache, digest

WINDOW = 16  # pictures fetched, and then encoded, together
THUMBNAIL_SIZE, THUMBNAIL_QUALITY = (128, 160), 85


class Request(NamedTuple):
    source: str
    """A path or URL."""
    validator: str = ""
    """What it had when `picture` was found there, if that picture is in the cache."""
    picture: str = ""


class Outcome(NamedTuple):
    source: str
    validator: str = ""
    picture: str = ""
    failure: str = ""


def source_key(source: str, remote_feed: bool) -> str:
    """Stands for a path or URL in the cache, which must hold no credentials.

    A feed from a URL has keys of its own, so that it cannot reach through the cache what it may not fetch.
    """
    return digest(f"{remote_feed:d}{source}".encode())


class Embedder:
    """Each call keeps one CPU busy, and threads may call at once."""

    def __init__(self, model: Model, cache: Cache, cached: Array, fetch: FetchSettings, *, remote_feed: bool) -> None:
        """`cached` is the sorted array of the pictures that need no encoding."""
        self._model, self._cache, self._cached, self._settings = model, cache, cached, fetch
        self._remote_feed = remote_feed
        self._fetcher = Fetcher(fetch, remote_feed=remote_feed)
        self._loading = threading.Lock()
        self._written: set[str] = set()
        self._stopped = False

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        """Every picture that the outcomes name is in the cache when this returns."""
        outcomes: list[Outcome] = []
        new: dict[str, tuple[str, str, str]] = {}
        batches: list[Encoded] = []
        thumbnails: list[bytes] = []
        for window in self._fetch(requests):
            prepared = []
            for (source, _, picture), fetched in window:
                if isinstance(fetched, ImageError):
                    outcomes.append(Outcome(source, failure=str(fetched)))
                    continue
                picture = picture if fetched.data is None else digest(fetched.data)
                if fetched.data is not None and picture not in new and not self._is_cached(picture):
                    try:
                        prepared.append(prepare(fetched.data, self.encoder.size, self._settings))
                    except ImageError as error:
                        outcomes.append(Outcome(source, failure=f"{scrub(source)}: {error}"))
                        continue
                    new[picture] = (source_key(source, self._remote_feed), fetched.validator, picture)
                outcomes.append(Outcome(source, fetched.validator, picture))
            if prepared:
                images, pixels, samples = zip(*prepared, strict=True)
                batches.append(self.encoder.encode(np.stack(pixels), np.stack(samples)))
                thumbnails += map(_thumbnail, images)
        if new:
            self._cache.add(list(new.values()), Encoded.join(batches), thumbnails)
            self._written.update(new)
        return outcomes

    @property
    def encoder(self) -> Encoder:
        """Loaded on first use, since most nights find nothing to encode."""
        with self._loading:
            return self._model.encoder(threads=1)

    def stop(self) -> None:
        """Makes all calls return early, with the outcomes that they have."""
        self._stopped = True

    def close(self) -> None:
        self._fetcher.close()

    def _is_cached(self, picture: str) -> bool:
        place = self._cached.searchsorted(picture.encode())
        return picture in self._written or bool(place < len(self._cached) and self._cached[place] == picture.encode())

    def _fetch(self, requests: Sequence[Request]) -> Iterator[list[tuple[Request, Fetched | ImageError]]]:
        """Downloads run just far enough ahead of the encoder to keep the connections busy."""

        def fetch(window: Sequence[Request]) -> list[tuple[Request, Fetched | ImageError]]:
            if self._stopped:
                return []
            fetched = self._fetcher.fetch_many([r.source for r in window], [r.validator or None for r in window])
            return list(zip(window, fetched, strict=True))

        windows = [requests[start : start + WINDOW] for start in range(0, len(requests), WINDOW)]
        if not any("://" in request.source for request in requests):
            yield from map(fetch, windows)
            return
        ahead = 1 + min(self._settings.connections_per_host, self._settings.connections) // WINDOW
        with ThreadPoolExecutor(ahead) as pool:
            under_way: deque[Future[list[tuple[Request, Fetched | ImageError]]]] = deque()
            for window in windows:
                under_way.append(pool.submit(fetch, window))
                if len(under_way) > ahead:
                    yield under_way.popleft().result()
            yield from (future.result() for future in under_way)


def _thumbnail(image: Image.Image) -> bytes:
    if image.width > THUMBNAIL_SIZE[0] or image.height > THUMBNAIL_SIZE[1]:
        image = fit(image, THUMBNAIL_SIZE)
    image.save(jpeg := BytesIO(), "JPEG", quality=THUMBNAIL_QUALITY)
    return jpeg.getvalue()
