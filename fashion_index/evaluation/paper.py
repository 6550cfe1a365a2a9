"""Tables 1–6 of "Fashion Recommendation Based on Style and Social Events", for one top at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from fashion_index.encoding.arrays import Array
from fashion_index.evaluation.metrics import average_precision, entropy

DEPTHS = (5, 10, 20, 30, 40, 50, 60)
TITLES = {
    ("hits", "style"): "1. An outfit of the true outfit's style is among the first k",
    ("hits", "event"): "2. An outfit of the true outfit's event is among the first k",
    ("filtered", "style"): "3. Filtered by the true style, a bottom like the true one is among the first k",
    ("filtered", "event"): "4. Filtered by the true event, a bottom like the true one is among the first k",
    ("entropy", "style"): "5. Entropy of the first k outfits' styles",
    ("entropy", "event"): "6. Entropy of the first k outfits' events",
}
Observation = tuple[str, str, list[float]]  # table, row, and a value for each of DEPTHS


def observe(
    right: Array,
    labels: dict[str, Array],
    categories: Array,
    colours: Array,
    rank: Callable[[Array], Array],
    shuffled: Array,
) -> Iterator[Observation]:
    """All arrays describe a top's N candidates, and `right` are the positions of its true bottoms.

    `labels` holds each outfit's most probable "style" and "event". `rank` orders some positions as `recommend` would.
    """
    ranked = rank(np.arange(len(categories)))
    for kind, label in labels.items():
        for name, order in (("Entropy", ranked), ("Random", shuffled)):
            yield TITLES["entropy", kind], name, [entropy(label[order[:k]]) for k in DEPTHS]
        for true in right:
            for prefix, order in (("", ranked), ("Random ", shuffled)):
                hits = label[order[: DEPTHS[-1]]] == label[true]
                yield TITLES["hits", kind], f"{prefix}Accuracy", _accuracy(hits)
                yield TITLES["hits", kind], f"{prefix}mAP", _precision(hits)
            filtered = rank(np.flatnonzero(label == label[true]))
            category, colour = categories[filtered] == categories[true], colours[filtered] == colours[true]
            for name, hits in (("Category × colour", category & colour), ("Category", category), ("Colour", colour)):
                yield TITLES["filtered", kind], f"{name} accuracy", _accuracy(hits)
                yield TITLES["filtered", kind], f"{name} mAP", _precision(hits)


def _accuracy(hits: Array) -> list[float]:
    return [100.0 * hits[:k].any() for k in DEPTHS]


def _precision(hits: Array) -> list[float]:
    return [100 * average_precision(hits[:k]) for k in DEPTHS]
