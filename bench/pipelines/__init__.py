"""Twelve pipelines in Hisui, each written stage by stage, and their inputs at any size.

Each is `main` of the file of its name. `pipelines.plain` has the same formulas in NumPy.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage import data

import hisui

SIZE = (4096, 2400)


class Pipeline(NamedTuple):
    inputs: tuple[str, ...]
    intermediate: int
    """The bytes of one pixel of its widest intermediate image, or else of its input."""
    tolerance: float = 0
    """Peers may fuse and reorder real arithmetic. That moves a rounded result by at most 1, and
    Harris's response, which reaches 0.01, by a few of its last bits."""


PIPELINES = {
    "grayscale": Pipeline(("photo",), 3),
    "blur": Pipeline(("photo",), 3),
    "sum": Pipeline(("photo",), 3),
    "sobel": Pipeline(("grey",), 1),
    "gaussian": Pipeline(("photo",), 6),
    "median": Pipeline(("grey",), 1),
    "equalise": Pipeline(("grey",), 1),
    "unsharp": Pipeline(("photo",), 4, tolerance=1),
    "harris": Pipeline(("photo",), 4, tolerance=1e-7),
    "chain": Pipeline(("deep",), 2),
    "recursive": Pipeline(("photo",), 12, tolerance=1),
    "blend": Pipeline(("photo", "other", "mask"), 6),
}
REDUCTIONS = ("sum", "equalise")

_PICTURES = {
    "photo": data.astronaut,
    "other": data.chelsea,
    "grey": lambda: data.astronaut()[:, :, 1],
    "deep": lambda: data.astronaut() @ np.array([77, 151, 29], np.uint16),
    "mask": data.camera,
}


def path(name):
    return Path(__file__).with_name(f"{name}.hsi")


def function(name, **options):
    return hisui.load(path(name), **options).main


def picture(kind, width, height):
    """One of scikit-image's photographs, tiled."""
    tile = _PICTURES[kind]()
    counts = (-(-height // tile.shape[0]), -(-width // tile.shape[1]), 1)[: tile.ndim]
    return np.ascontiguousarray(np.tile(tile, counts)[:height, :width])


def inputs(name, width=SIZE[0], height=SIZE[1]):
    return tuple(picture(kind, width, height) for kind in PIPELINES[name].inputs)


def output(name, first_input):
    """An array to write the result into; for the sum, one without dimensions."""
    if name == "sum":
        return np.zeros((), np.int64)
    if name == "histogram":
        return np.zeros(256, np.int32)
    if name == "harris":
        return np.zeros(first_input.shape[:2], np.float32)
    return np.zeros_like(first_input)
