"""The exception tree. Every message is written for the user: it names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

MOST_COMPARED = 20_000
MOST_LISTED = 20


class FashionIndexError(Exception):
    """Base of every error that the package raises on purpose."""

    exit_code = 1


class SettingsError(FashionIndexError, ValueError):
    """A setting is unknown or has a value it cannot take."""


class FeedError(FashionIndexError):
    """A feed, outfit list or label file cannot be read without guessing."""


class ImageError(FashionIndexError):
    """A picture cannot be fetched or decoded."""


class ModelError(FashionIndexError):
    """A model folder is missing, damaged or of a newer format."""


class TrainingError(FashionIndexError):
    """A training run cannot go on."""


class LocationError(FashionIndexError):
    """An index location is missing, damaged or of a newer format."""


class StoreError(FashionIndexError):
    """Qdrant failed or cannot be reached."""


class BusyError(FashionIndexError):
    """Another run is writing to the same place."""

    exit_code = 3


class ShrunkenFeedError(FashionIndexError):
    """The feed lost so much of the catalogue that it was not published."""

    exit_code = 4


class FailedImagesError(FashionIndexError):
    """So many pictures failed that the feed was not published."""

    exit_code = 5


class QueryError(FashionIndexError, ValueError):
    """A query names something unknown, or asks for something impossible."""


class UnknownItemError(QueryError, LookupError):
    """No item has that id."""


def near_misses(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to `name`, or all of them if they are few."""
    by_folded = {candidate.casefold(): candidate for candidate in islice(known, MOST_COMPARED)}
    if close := get_close_matches(name.casefold(), by_folded, n=3):
        return "Did you mean " + " or ".join(f'"{by_folded[match]}"' for match in close) + "?"
    if 0 < len(by_folded) <= MOST_LISTED:
        return f"Choose from: {', '.join(by_folded.values())}."
    return "Nothing like it is known."
