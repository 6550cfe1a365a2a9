"""The feed's columns as signals: two garments that share a rare value, such as a colour's name, may belong together."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fashion_index.encoding.arrays import Array


class Columns:
    """C columns of N garments. An empty cell, and a list, count as no value."""

    def __init__(self, columns: Sequence[Sequence[Any]], rows: int) -> None:
        self.codes = np.zeros((rows, len(columns)), np.int32)
        self.rarity = np.zeros((rows, len(columns)), np.float32)
        for at, cells in enumerate(columns):
            counts = Counter(cell for cell in cells if isinstance(cell, str))
            numbers = {value: number for number, value in enumerate(counts, 1)}
            self.codes[:, at] = [numbers[cell] if isinstance(cell, str) else 0 for cell in cells]
            self.rarity[:, at] = 1 + np.log(rows / np.array([rows, *counts.values()]))[self.codes[:, at]] / 2

    def differ(self, row: int | None, candidates: Array) -> Array:
        """[candidates] bool: whether both have a value in some column, and not the same one."""
        return np.asarray((self.signals(row, candidates, np.ones(self.codes.shape[1])) == 0).any(1))

    def signals(self, row: int | Array | None, candidates: Array, missing: Array) -> Array:
        """[candidates, C]: the value's rarity where both have it, 0 where they differ, `missing` where one has none."""
        if row is None:
            return np.tile(missing, (len(candidates), 1))
        own, theirs = self.codes[row], self.codes[candidates]
        return np.where((own == 0) | (theirs == 0), missing, (own == theirs) * self.rarity[row])
