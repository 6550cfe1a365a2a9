"""The small JSON files that say what a location holds, and the names of everything in it."""

import json
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from fashion_index.errors import LocationError
from fashion_index.labels import Role
from fashion_index.records import Record
from fashion_index.store import sparse

FORMAT = 1
POINTER = "fashion-index.json"
GENERATIONS, MODELS, CACHE = "generations", "models", "cache"
MANIFEST, SERVER, SHARD = "generation.json", "server.json", "shard"
GENERATION_NAME = re.compile(r"^\d{8}-\d{6}-[0-9a-f]{6}$")


class DamagedError(LocationError):
    """A file of a location is missing, or is not as it was written."""

    def __init__(self, finding: str) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return f"{self.finding}. Roll back, or run `index` with --force to build it again."


class Versioned(Record):
    format: int = FORMAT

    @classmethod
    def parse(cls, data: bytes, where: str) -> Self:
        try:
            fields = json.loads(data)
            if fields["format"] <= FORMAT:
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(f"{where} is damaged") from error
        raise LocationError(
            f"{where} has the newer format {fields['format']}, and this version reads up to {FORMAT}. "
            "Upgrade fashion-index."
        )

    def dump(self) -> bytes:
        return self.model_dump_json(indent=1).encode()


class Pointer(Versioned):
    """Replacing this file is the only commit."""

    generations: list[Annotated[str, Field(pattern=GENERATION_NAME.pattern)]]
    """The current one first, then those that `rollback` goes back to."""


class Server(Versioned):
    """The Qdrant server that holds a generation's points."""

    url: str
    alias: str
    owner: str
    """Stands for the location that made them. A copy of that location reads them, but never drops them."""

    def collection(self, generation: str) -> str:
        return f"{self.alias}-{self.owner}-{generation}"


class Summary(Record):
    """What a generation is."""

    name: str
    created: datetime
    items: int
    roles: dict[Role, int]
    """The number of items in each role."""
    model: str
    """The checksum of the model that tagged it."""
    starter: bool
    """Whether that is the packaged starter model."""
    server: Server | None
    """None if the store is embedded."""


class Manifest(Summary, Versioned):
    """Written last into a generation's folder, and removed first."""

    fields: list[str]
    numeric_fields: list[str]
    thumbnails: list[str]
    """The files of the cache that hold its thumbnails."""
    files: dict[str, tuple[int, int]]
    """The size and checksum of each of its files."""

    def verify(self, folder: Path, where: str, *, checksums: bool) -> None:
        for name, (size, checksum) in self.files.items():
            if not (path := folder / name).is_file():
                raise DamagedError(f"{where} is damaged: {name} is missing")
            if path.stat().st_size != size or (checksums and sparse.checksum(path) != checksum):
                raise DamagedError(f"{where} is damaged: {name} has changed since it was written")


def measure(folder: Path) -> dict[str, tuple[int, int]]:
    return {name: (path.stat().st_size, sparse.checksum(path)) for name, path in sparse.files_in(folder).items()}


def new_generation_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
