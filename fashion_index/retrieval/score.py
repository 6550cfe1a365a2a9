"""How well two garments go together: the signals, the score, and the probes that find candidates for it."""

import numpy as np

from fashion_index.encoding import match
from fashion_index.encoding.arrays import Array
from fashion_index.encoding.memory import ALIKE, Recollection, ScoreWeights, resemblance
from fashion_index.labels import BOTTOM

SIGNALS = {
    "colour": ("palette", "lightness", "hue", "main hue"),
    "look": ("meaning", "texture"),
    "match vector": ("taste",),
    "popularity": ("worn", "worn alike", "never worn", "worn once", "worn as a set"),
    "memory": ("recalled", "recalled alike"),
    "garment traits": tuple(
        f"{half} {trait}" for half in ("top", "bottom") for trait in ("light", "vivid", "contrast", "motley")
    ),
}
SIGNAL_NAMES = tuple(name for names in SIGNALS.values() for name in names)
COSINES = (match.MEANING, match.TEXTURE, match.TASTE, match.COLOUR)

# A palette holds five quantiles of lightness, then of two axes of hue. Hue counts more: light varies with the photo.
_SQUARES = np.array(
    [[1] * 5 + [9] * 10, [1] * 5 + [0] * 10, [0] * 5 + [9] * 10, [0] * 7 + [9, 0, 0, 0, 0, 9, 0, 0]], np.float32
).T
_RENOWN = np.eye(match.WIDTH, dtype=np.float32)[match.RENOWN] / match.SMALL
_NOISE = np.array([0.3, 0.2, 0.1, 0.05], np.float32)


def signals(query: Array, role: int, recalled: Recollection, candidates: Array) -> Array:
    """For a garment's match vector and N candidates' to go with it: [N, len(SIGNAL_NAMES)], each of the order of 1."""
    own, theirs = query[None, match.PALETTE] / match.SMALL, candidates[:, match.PALETTE] / match.SMALL
    colour = 1 - np.log(np.sqrt(np.square(theirs - own) @ _SQUARES) + _NOISE)
    cosines = [5 * candidates[:, part] @ query[part] for part in COSINES[:3]]
    same, alike = resemblance(candidates[:, match.LOOK], recalled.partners)
    remembered = np.log1p(1000 * (same @ recalled.attention)), np.log(alike @ recalled.attention) + 3 * ALIKE
    traits = [_traits(own).repeat(len(candidates), 0), _traits(theirs)]
    renown = candidates[:, match.RENOWN] / match.SMALL
    return np.column_stack([colour, *cosines, renown, *remembered, *(traits[::-1] if role == BOTTOM else traits)])


def _traits(palettes: Array) -> Array:
    """How light, vivid, contrasting and many-coloured each garment is. A rare cloth is likelier to be half of a set."""
    spread = palettes[:, 4::5] - palettes[:, 0::5]
    sizes = [np.hypot(palettes[:, 7], palettes[:, 12]), spread[:, 0], spread[:, 1] + spread[:, 2]]
    return np.column_stack([palettes[:, 2] / 1.5, 1 + np.log(np.column_stack(sizes) + 0.05)])


def opinions(signals: Array, weights: ScoreWeights) -> Array:
    """[..., signals + columns] → each expert's log-odds, [..., X]."""
    return np.asarray(signals @ weights.experts[:-1] + weights.experts[-1])


def score(signals: Array, weights: ScoreWeights) -> Array:
    """Log-odds that a stylist would make this outfit, up to a constant for each query."""
    each = opinions(signals, weights)
    surest = each.max(-1)
    return np.asarray(surest + np.log(np.exp(each - surest[..., None]).sum(-1)))


def probe_parts(query: Array, recalled: Recollection) -> Array:
    """[parts, match width]: what of the score is an inner product with a candidate's match vector."""
    parts = np.zeros((len(COSINES) + 1, match.WIDTH), np.float32)
    for row, part in enumerate(COSINES):
        parts[row, part] = query[part]
    parts[-1, match.LOOK] = recalled.attention @ recalled.partners
    return np.vstack([parts, _RENOWN])
