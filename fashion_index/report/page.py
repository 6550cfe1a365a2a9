"""Self-contained HTML pages. Templates escape all text."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined


def hex_colour(rgb: Sequence[int]) -> str:
    return "#" + bytes(rgb).hex()


def write_page(path: Path, template: str, **values: object) -> None:
    pages = Environment(loader=PackageLoader("fashion_index.report"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"hex": hex_colour, "jpeg": lambda data: "data:image/jpeg;base64," + b64encode(data).decode()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(pages.get_template(template).render(values), encoding="utf-8")
