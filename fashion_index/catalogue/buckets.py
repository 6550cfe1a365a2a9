"""Files in S3, or in the store that AWS_ENDPOINT_URL names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import pyarrow as pa
from pyarrow import fs

from fashion_index.catalogue.download import Fetched, Unavailable, check_size


def read_object(url: str, validator: str | None, max_megabytes: float) -> Fetched:
    with _opened(url) as (bucket, path):
        info = bucket.get_file_info(path)
        if not info.is_file:
            raise Unavailable("the object was not found")
        check_size(info.size, max_megabytes)
        current = f"{info.size}:{info.mtime_ns}"
        if current == validator:
            return Fetched(None, current)
        with bucket.open_input_file(path) as file:
            return Fetched(file.read(), current)


def list_objects(url: str) -> list[str] | None:
    """The keys under a prefix, relative to it. None if `url` is not a prefix."""
    with _opened(url.rstrip("/")) as (bucket, path):
        if bucket.get_file_info(path).type != fs.FileType.Directory:
            return None
        found = bucket.get_file_info(fs.FileSelector(path, recursive=True))
        return [info.path[len(path) + 1 :] for info in found if info.is_file]


@contextmanager
def _opened(url: str) -> Iterator[tuple[fs.FileSystem, str]]:
    # The key is taken literally, so that a feed cannot pass options, such as an endpoint, in a query.
    path = url.partition("://")[2]
    name = path.partition("/")[0]
    if not name.replace("-", "").replace(".", "").replace("_", "").isalnum():
        raise Unavailable("write it as s3://bucket/key, with credentials in the AWS_ environment variables")
    try:
        yield _bucket(name, os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")), path
    except (OSError, pa.ArrowException) as error:
        raise Unavailable(f"S3 refused or did not answer ({str(error).rpartition('AWS Error ')[2]})") from None


@lru_cache(maxsize=64)
def _bucket(name: str, endpoint: str | None) -> fs.FileSystem:
    if endpoint:
        return fs.S3FileSystem(endpoint_override=endpoint)
    return fs.S3FileSystem(region=fs.resolve_s3_region(name))
