"""Typed values, as workbooks, JSON and Parquet hold them, turned into the text a CSV file would hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CellError

from fashion_index.catalogue.text_table import PADDING, TEXT_LIST, TextTable, tidy
from fashion_index.errors import FeedError

MOST_COLUMNS = 2000
NUMBERS = (int, float, Decimal)


def as_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float():
            # Fifteen digits are what a spreadsheet shows; more would bring out binary noise.
            return "" if value != value else str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date():
            return value.isoformat()
        case CellError():
            return value.value
        case bytes():
            return value.decode()
        case dict():
            return ":".join(map(as_text, value.values()))  # as Google writes shipping and tax
        case list() | tuple():
            return ", ".join(map(as_text, value))
    return str(value)


def text_column(values: Sequence[Any]) -> pa.Array:
    """Of list<string> if any value is a list, else of string."""
    kinds = set(map(type, values))
    if list in kinds:
        return pa.array([_elements(value) or None for value in values], TEXT_LIST)
    return tidy(pa.array(values if kinds <= {str, type(None)} else list(map(as_text, values)), pa.string()))


def from_values(name: str, columns: Mapping[str, Sequence[Any]], rows: Sequence[int]) -> TextTable:
    numbers = {
        column: pa.array([float(str(value)) if type(value) in NUMBERS else None for value in values], from_pandas=True)
        for column, values in columns.items()
        if not set(map(type, values)).isdisjoint(NUMBERS)
    }
    texts = {column: text_column(values) for column, values in columns.items()}
    return TextTable(name, texts, np.asarray(rows, np.int64), numbers)


def from_records(name: str, records: Iterable[tuple[int, Mapping[str, Any]]]) -> TextTable:
    """A table of numbered records, which need not all have the same keys."""
    columns: dict[str, list[Any]] = {}
    rows: list[int] = []
    for row, record in records:
        for key, value in _flatten(record):
            values = columns.setdefault(key, [])
            if len(values) > len(rows):
                raise FeedError(f'{name}, row {row}: "{key}" is given twice. Remove one.')
            if len(values) < len(rows):
                values += [None] * (len(rows) - len(values))
            values.append(value)
        if len(columns) > MOST_COLUMNS:
            raise FeedError(f"{name}, row {row}: there are over {MOST_COLUMNS:,} columns. Export fewer.")
        rows.append(row)
    return from_values(
        name, {key: values + [None] * (len(rows) - len(values)) for key, values in columns.items()}, rows
    )


def _flatten(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if type(value) is dict:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key.strip(PADDING), value


def _elements(value: object) -> list[str]:
    texts = (as_text(element).strip(PADDING) for element in (value if isinstance(value, list) else [value]))
    return [text for text in texts if text]
