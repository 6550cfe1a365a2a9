"""The ONNX Runtime sessions of a model."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from fashion_index.encoding.arrays import Array, Encoded
from fashion_index.encoding.colours import take_swatches

PICTURES_A_PASS = 8  # more would push the first layers' activations out of the CPU's cache


def open_session(path: Path, threads: int = 1) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import; otherwise it reports to its makers
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Encoder:
    """Takes pixels as [N, height, width, 3] uint8, with `size` being (width, height)."""

    def __init__(self, path: Path, size: tuple[int, int], threads: int = 1) -> None:
        self.size = size
        self._session = open_session(path, threads)

    def encode(self, pixels: Array, samples: Array | None = None) -> Encoded:
        """Colours are taken from `samples`, the same pictures without smoothing, if there are any."""
        features, masks = self._run(pixels)
        return Encoded(
            features=features.astype(np.float16), swatches=take_swatches(pixels if samples is None else samples, masks)
        )

    def masks(self, pixels: Array) -> Array:
        """[N, 3, h, w]: for each role, how likely each cell of the picture is to be that garment."""
        return self._run(pixels)[1]

    def _run(self, pixels: Array) -> tuple[Array, Array]:
        starts = range(0, len(pixels), PICTURES_A_PASS)
        passes = [self._session.run(None, {"pixels": pixels[start : start + PICTURES_A_PASS]}) for start in starts]
        features, masks = zip(*passes, strict=True)
        return np.concatenate(features), np.concatenate(masks)
