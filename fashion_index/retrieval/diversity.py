"""Reranking for variety in look and style, with one result for each product."""

import numpy as np

from fashion_index.encoding.arrays import Array

SPREAD = 1.6  # the difference in score that a look-alike, or a repeated style, makes up for at diversity 0.5
LOOK_WEIGHT = 1.0
DEPTH = 20  # candidates considered for each place


def one_per_product(scores: Array, products: Array) -> Array:
    """Positions, best first, without any whose product has come already."""
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(products[order], return_index=True)[1])]


def diversify(scores: Array, looks: Array, styles: Array, *, k: int, weight: float) -> Array:
    """Picks k positions in turn, each the best score less its likeness to those before it.

    `scores` [N] descend; `looks` [N, D] have unit length; `styles` [N] is each outfit's most probable one.
    """
    if not weight:
        return np.arange(min(k, len(scores)))
    merit = (1 - weight) * scores / SPREAD
    likeness, repeats, picked = np.zeros(len(merit)), np.zeros(len(merit)), []
    for _ in range(min(k, len(merit))):
        picked.append(best := int((merit - weight * (LOOK_WEIGHT * likeness + np.log2(1 + repeats))).argmax()))
        merit[best] = -np.inf
        likeness = np.maximum(likeness, looks @ looks[best])
        repeats += styles == styles[best]
    return np.array(picked, np.intp)
