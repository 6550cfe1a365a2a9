"""Turns pattern pieces into a lit, anti-aliased picture."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from fashion_index.sample.cloth import RGB, Cloth
from fashion_index.sample.curves import Line, flip, strip

WIDTH, HEIGHT = SIZE = (240, 320)
_FINE = 4  # Pillow draws hard edges, so the silhouette is drawn this much larger and reduced

Layer = Literal["piece", "paint", "seam", "fold", "glow"]
# Light is drawn at three scales, each with its (pixels per picture pixel, blur radius).
_LIGHTS: dict[Layer, tuple[float, float]] = {"seam": (2, 0), "fold": (1, 1.7), "glow": (0.25, 1.8)}
_UNLIT = 128


@dataclass(frozen=True)
class _Mark:
    layer: Layer
    points: Line
    color: RGB | None = None
    light: float = 0
    filled: bool = True


@dataclass
class Sketch:
    """A garment in the making. Later pieces lie over earlier ones; `pair` repeats a mark on the other side.

    `light` runs from -1 (black) through 0 (the cloth as it is) to 1.
    """

    cloth: Cloth
    rng: np.random.Generator
    slimness: float = 1  # on a body, cloth curves away and looks narrower than it does lying flat
    _marks: list[_Mark] = field(default_factory=list)

    def vary(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def maybe(self, chance: float = 0.5) -> bool:
        return self.rng.random() < chance

    def piece(self, outline: Line, color: RGB | None = None, *, light: float = 0, pair: bool = False) -> None:
        """Adds to the silhouette, in the garment's cloth unless given a colour."""
        for side in _sides(outline, pair):
            self._marks.append(_Mark("piece", side, color, light))

    def paint(self, outline: Line, color: RGB, *, pair: bool = False) -> None:
        """Colours what is already there."""
        self._marks += [_Mark("paint", side, color) for side in _sides(outline, pair)]

    def seam(self, line: Line, light: float = -0.3, *, pair: bool = False) -> None:
        self._marks += [_Mark("seam", side, light=light, filled=False) for side in _sides(line, pair)]

    def glow(self, outline: Line, light: float, *, pair: bool = False) -> None:
        """A broad sheen, fade or shadow."""
        self._marks += [_Mark("glow", side, light=light) for side in _sides(outline, pair)]

    def fold(self, line: Line, width: float = 1.2, *, pair: bool = False) -> None:
        """A crease that tapers at both ends, with a lit ridge beside it. No two are equally deep."""
        for side in _sides(line, pair):
            valley = strip(side, width * np.sin(np.linspace(0.05, 3.1, len(side))))
            depth = self.vary(0.07, 0.2)
            self._marks.append(_Mark("fold", valley - width * (0.8 + 0.5j), light=0.6 * depth))
            self._marks.append(_Mark("fold", valley, light=-depth))

    def render(self, *, extent: float, texture: str) -> Image.Image:
        """The RGBA picture, with the garment centred and spanning `extent` of the frame."""
        double = (2 * WIDTH, 2 * HEIGHT)
        bolt = self.cloth.weave(double, self.rng)
        colors, mask = bolt.copy(), Image.new("L", (_FINE * WIDTH, _FINE * HEIGHT))
        lights = {name: Image.new("L", (int(WIDTH * z), int(HEIGHT * z)), _UNLIT) for name, (z, _) in _LIGHTS.items()}
        pens = {name: ImageDraw.Draw(layer) for name, layer in lights.items()}
        painted = False
        for mark, points in zip(self._marks, self._hang(extent), strict=True):
            level = round(_UNLIT * (1 + mark.light))
            if mark.layer in pens:
                trace = pens[mark.layer].polygon if mark.filled else pens[mark.layer].line
                trace(_pixels(points, _LIGHTS[mark.layer][0]), level)
                continue
            outline = _pixels(points, 2)
            if mark.color:
                ImageDraw.Draw(colors).polygon(outline, mark.color)
                painted = True
            elif painted:
                stencil = Image.new("1", double)
                ImageDraw.Draw(stencil).polygon(outline, 1)
                colors.paste(bolt, mask=stencil)
            if mark.layer == "piece":
                ImageDraw.Draw(mask).polygon(_pixels(points, _FINE), 255)
                pens["fold"].polygon(_pixels(points + 0.5 + 1.5j, 1), _UNLIT - 34)  # the shadow it casts
                pens["fold"].polygon(_pixels(points, 1), _UNLIT)
                pens["seam"].polygon(outline, level, outline=level - 40)

        alpha = mask.reduce(_FINE)
        light = _relief(alpha) + self._grain(texture)
        for name, layer in lights.items():
            blur = _LIGHTS[name][1]
            light += _field(layer.filter(ImageFilter.GaussianBlur(blur)) if blur else layer) / _UNLIT - 1
        # The constant keeps folds visible in black cloth; the slope keeps white from turning grey.
        bands = [np.asarray(band, dtype=np.float32) for band in colors.reduce(2).split()]
        lit = [Image.fromarray(np.clip(band + light * (0.55 * band + 50), 0, 255).astype(np.uint8)) for band in bands]
        return Image.merge("RGBA", [*lit, alpha])

    def _hang(self, extent: float) -> list[Line]:
        """Every mark in pixels, swayed a little, since cloth never hangs in perfect symmetry."""
        points = np.concatenate([mark.points for mark in self._marks])
        counts = [len(mark.points) for mark in self._marks]
        solid = np.repeat([mark.layer == "piece" for mark in self._marks], counts)
        points.real *= self.slimness
        points = points / np.abs(points[solid] - points[solid].mean()).max()
        phase = self.rng.uniform(0, 2 * np.pi, 3)
        points += 0.007 * np.sin(4 * points.imag + phase[0]) + 0.008j * np.sin(4 * points.real + phase[1])
        points += 0.0018 * np.sin(19 * points.imag + 7 * points.real + phase[2])
        x, y = points[solid].real, points[solid].imag
        centre = complex(x.min() + x.max(), y.min() + y.max()) / 2
        zoom = extent * min(WIDTH / np.ptp(x), HEIGHT / np.ptp(y))
        return np.split((points - centre) * zoom + complex(WIDTH, HEIGHT) / 2, np.cumsum(counts)[:-1])

    def _grain(self, texture: str) -> NDArray[np.float32]:
        """The yarn close up, over the broad unevenness of cloth that hangs."""
        drape, yarn = {"satin": (0.09, 0), "denim": (0.035, 0.14), "knit": (0.025, 0.1)}.get(texture, (0.03, 0.03))
        grain = drape * _field(Image.fromarray(self.rng.standard_normal((6, 14), dtype=np.float32)))
        grain += yarn * (self.rng.random((HEIGHT, WIDTH), dtype=np.float32) - 0.5)
        if texture == "knit":
            grain += 0.045 * np.sin(np.arange(WIDTH, dtype=np.float32) * self.vary(1.1, 2.2))
        return grain


def _relief(alpha: Image.Image) -> NDArray[np.float32]:
    """Rounds the silhouette like a body lit from the left."""
    body = _field(alpha.reduce(4).filter(ImageFilter.GaussianBlur(2))) / 255
    return np.asarray(
        0.34 * (body - 0.97) + 0.16 * (np.roll(body, -3, axis=1) - np.roll(body, 3, axis=1)), dtype=np.float32
    )


def _field(layer: Image.Image) -> NDArray[np.float32]:
    fitted = layer.reduce(2) if layer.width > WIDTH else layer.resize(SIZE, Image.Resampling.BICUBIC)
    return np.array(fitted, dtype=np.float32)


def _sides(line: Line, pair: bool) -> list[Line]:
    return [line, flip(line)] if pair else [line]


def _pixels(points: Line, zoom: float) -> list[float]:
    return list((points * zoom).view(np.float64).tolist())
