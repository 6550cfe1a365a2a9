"""The sample shop's stylist: a rule simple enough for a model to learn from pictures."""

import numpy as np

from fashion_index.sample.garments import Drawing

# How well two palettes sit together, in either order. Neutrals go with anything; pairs left out score nothing.
_HARMONY = {
    frozenset(palettes.split()): score
    for palettes, score in {
        "neutral": 0.8, "neutral earth": 1.0, "neutral pastel": 1.0, "neutral bright": 1.0, "neutral denim": 1.0,
        "denim earth": 0.9, "denim pastel": 1.0, "denim bright": 0.9, "earth": 0.4, "pastel": 0.5,
        "bright": -1.0, "bright earth": -1.0, "bright pastel": -0.5,
    }.items()
}  # fmt: skip
_MATCHING_SET = 3.0


def rate(top: Drawing, bottom: Drawing) -> float:
    """How much the stylist likes this outfit: equally formal, colours in harmony, and one print at most."""
    if top.cloth == bottom.cloth:
        return _MATCHING_SET
    harmony = _HARMONY.get(frozenset((top.cloth.palette, bottom.cloth.palette)), 0.0)
    contrast = abs(sum(top.cloth.ground) - sum(bottom.cloth.ground)) / (3 * 255)
    clash = "plain" not in (top.cloth.pattern, bottom.cloth.pattern)
    return harmony + 0.5 * contrast - 4 * abs(top.cut.formality - bottom.cut.formality) - 2 * clash


def pick_outfits(
    tops: dict[str, Drawing], bottoms: dict[str, Drawing], rng: np.random.Generator, *, per_top: int = 3
) -> list[tuple[str, str]]:
    """(top, bottom) ids. A little whim keeps a few safe bottoms from being in every outfit."""
    ids = list(bottoms)
    outfits = []
    for top_id, top in tops.items():
        liking = np.array([rate(top, bottom) for bottom in bottoms.values()]) + rng.gumbel(0, 0.1, len(ids))
        outfits += [(top_id, ids[choice]) for choice in np.argsort(-liking)[:per_top]]
    return outfits
