"""What the benchmarks on public data share."""

import argparse
import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from fashion_index.config.index import IndexSettings

QUIET = IndexSettings(progress=False)


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder of the data sets")
    return arguments


def read_csv(path: Path) -> list[dict[str, str]]:
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    rows = list(rows)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        writer.writerows(rows)
    return path


def bare_feed(shop: Path, folder: Path) -> Path:
    """A shop's feed with only `id` and `image`."""
    rows = ({"id": row["id"], "image": shop / row["image"]} for row in read_csv(shop / "catalogue.csv"))
    return write_csv(folder / f"{shop.name}.csv", rows)
