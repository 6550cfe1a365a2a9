"""What the API returns."""

from pydantic import BaseModel, ConfigDict

from fashion_index.labels import Role


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Color(Record):
    """One of a garment's dominant colours."""

    rgb: tuple[int, int, int]
    """Red, green and blue, each 0–255."""
    share: float
    """The part of the garment that has this colour, 0–1."""


class Item(Record):
    """A garment of the catalogue: what the feed says of it, and what its picture shows."""

    id: str
    role: Role
    category: str
    title: str | None
    price: float | None
    currency: str | None
    in_stock: bool
    gender: str | None
    age_group: str | None
    group: str | None
    colors: list[Color]
    """Dominant first."""
    styles: dict[str, float]
    """The probability of each style, for this garment alone."""
    events: dict[str, float]
    """The probability of each event, for this garment alone."""
    attributes: dict[str, str | list[str]]
    """The feed's other columns, as text. Empty cells are left out."""


class Failure(Record):
    """A row of the feed whose picture could not be used."""

    id: str
    reason: str
