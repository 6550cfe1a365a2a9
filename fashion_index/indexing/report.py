"""What a run of `index` did."""

from fashion_index.records import Failure, Record


class IndexReport(Record):
    """`added`, `updated` and `unchanged` sum to the number of items that are now served."""

    added: int
    updated: int
    """Items whose row or picture changed. A new model updates them all."""
    unchanged: int
    removed: int
    embedded: int
    """Distinct pictures that went through the encoder."""
    failed: list[Failure]
    seconds: float
    kept: list[str]
    """The ids among `failed` that are still served, with the vectors of their last good picture."""
    generation: str
    """The generation that is now current."""
    published: bool
    """False if the location was already current."""
    notes: list[str]
