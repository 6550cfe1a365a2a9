"""A bodice sewn to a skirt, or to legs."""

from fashion_index.sample import trims
from fashion_index.sample.bottoms import legs, skirt_panel
from fashion_index.sample.curves import across, arc
from fashion_index.sample.sketch import Sketch
from fashion_index.sample.tops import bodice, camisole


def slip_dress(sketch: Sketch) -> None:
    camisole(sketch, hem=sketch.vary(21, 31) + sketch.vary(90, 130) * 1j)


def dress(sketch: Sketch, *, cut: str) -> None:
    """A "shirt", "wrap" or "maxi" dress, or a "jumpsuit"."""
    waist = sketch.vary(15.5, 18) + 41j
    length = sketch.vary(82, 98) if cut == "maxi" else sketch.vary(45, 78)
    if cut == "jumpsuit":
        legs(sketch, waist, str(sketch.rng.choice(["straight", "wide"])), sketch.vary(92, 104))
    else:
        skirt_panel(sketch, waist, length, sketch.vary(4, 20), pleated=cut == "maxi" and sketch.maybe(0.3))
    depth = 7 if cut == "shirt" else sketch.vary(12, 21)
    reach = sketch.rng.choice([0.3, 0.38, 1] if cut in ("shirt", "wrap") else [0, 0, 0.3])
    neckline = "v" if cut == "wrap" or sketch.maybe() else "round"
    bodice(sketch, hem=waist + 1j, chest=waist.real + 4, neck=8 + depth * 1j, neckline=neckline, reach=reach)
    if cut == "shirt":
        trims.placket(sketch, depth, waist.imag + length)
        trims.collar(sketch, 8)
    if cut == "wrap":
        sketch.seam(arc(depth * 1j, -12 + 41j, 1), -0.45)
        sketch.seam(arc(-12 + 43j, 6 + (42 + length) * 1j, -5), -0.45)
    if cut == "wrap" or sketch.maybe(0.6):
        trims.sash(sketch, waist)
    else:
        trims.band(sketch, across(waist - 1j, 0.8), 3.5)
