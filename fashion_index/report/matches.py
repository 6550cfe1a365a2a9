"""Matches as a page of pictures."""

from collections.abc import Callable
from pathlib import Path

from fashion_index.records import Matches
from fashion_index.report.page import write_page


def write_matches(path: Path, title: str, asked: bytes, matches: Matches, thumbnail: Callable[[str], bytes]) -> None:
    """`asked` is a JPEG of the garment that the query began with. It stands beside each match."""
    cards = [(match, (asked, thumbnail(match.item.id))) for match in matches]
    write_page(path, "matches.html", title=title, note=matches.note, cards=cards)
