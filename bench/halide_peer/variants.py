"""The ways in which Halide may run each pipeline."""

from itertools import product
from typing import NamedTuple

import numpy as np

AUTOSCHEDULERS = ("Mullapudi2016", "Adams2019", "Li2018")
ALIGNMENT = 128


class Variant(NamedTuple):
    algorithm: str
    """A function of `algorithms`."""
    scheduler: str
    """An autoscheduler, or a function of `schedules`."""
    knobs: dict
    planar: bool = True
    order: str = "xyc"
    """The dimensions of a colour image, as Halide is told them."""

    def __str__(self):
        knobs = ", ".join(f"{name}={value!r}" for name, value in self.knobs.items())
        layout = "" if self.planar else f", interleaved as {self.order}"
        return f"{self.algorithm} by {self.scheduler}({knobs}){layout}"

    @property
    def is_by_hand(self):
        return self.scheduler not in AUTOSCHEDULERS

    def order_of(self, dimensions):
        return self.order if dimensions == 3 else "xy"

    def for_halide(self, array):
        if array.ndim < 2:
            return array
        return array.transpose(["yxc".index(axis) for axis in self.order_of(array.ndim)])


def laid_out(array, planar):
    """The same pixels, still indexed [y, x, channel], and aligned as Halide's own buffers are. It
    counts on that where it updates its output."""
    if planar and array.ndim == 3:
        return laid_out(array.transpose(2, 0, 1), False).transpose(1, 2, 0)
    space = np.zeros(array.nbytes + ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, space, -space.ctypes.data % ALIGNMENT)
    copy[...] = array
    return copy


_FORMS = {
    "sum": ("sum_by_rows", "sum_by_bands"),
    "histogram": ("histogram_by_rows", "histogram_by_bands"),
    "equalise": ("equalise_by_rows", "equalise_by_bands"),
    "chain": ("chain", "chain_with_margins"),
    "recursive": ("recursive_in_place", "recursive_transposed"),
}

# With its usual beam of 32, the search does not end within five minutes.
_SEARCH = {("blend", "Adams2019"): {"beam_size": 2}}


def automatic(name, *, is_colour, cores):
    """Each form under each autoscheduler, in each layout. On planes they are also told of 16 cores,
    their default, which makes them choose smaller tiles."""
    layouts = [(True, "xyc", count) for count in sorted({cores, 16})]
    layouts += [(False, order, cores) for order in ("xyc", "cxy") if is_colour]
    return [
        Variant(
            form,
            scheduler,
            {"parallelism": count} | _SEARCH.get((name, scheduler), {}),
            planar,
            order,
        )
        for form in _FORMS.get(name, [name])
        for scheduler in AUTOSCHEDULERS
        for planar, order, count in layouts
    ]


def _grid(algorithm, schedule, planar=True, **knobs):
    """A knob that is a list takes each of its values."""
    choices = (each if isinstance(each, list) else [each] for each in knobs.values())
    return [
        Variant(algorithm, schedule, dict(zip(knobs, values, strict=True)), planar)
        for values in product(*choices)
    ]


_PADDED = {"rows": 40, "stored": "padded", "fold": 8}
_GRADIENTS = {"stored": "luma gx_padded gy_padded", "fused": "gx_padded+gy_padded"}
_DETAIL = {"stored": "luma down@row", "channels": "inner", "inner": 16}

# The best of some 350 settings at 4096x2400 with AVX-512, and their neighbours for narrower CPUs.
BY_HAND = {
    "grayscale": [
        *_grid("grayscale", "strips", lanes=[32, 64], rows=8, channels="inner"),
        *_grid("grayscale", "strips", planar=False, lanes=64, rows=32, channels="inner"),
    ],
    "blur": [
        *_grid("blur", "strips", lanes=[32, 64], rows=48),
        *_grid("blur", "strips", lanes=64, unroll=[2, 4], **_PADDED),
    ],
    "sum": _grid("sum_by_bands", "sum_of_bands", lanes=[32, 64], at_once=[1, 8]),
    "sobel": _grid("sobel", "strips", lanes=[32, 64], unroll=[2, 4], **_PADDED),
    "gaussian": [
        *_grid("gaussian", "strips", lanes=[32, 64], rows=48, stored="down", unroll=4),
        *_grid("gaussian", "strips", lanes=[32, 64], unroll=4, **_PADDED),
    ],
    "median": _grid("median", "strips", lanes=[32, 64], unroll=[2, 4], **_PADDED),
    "equalise": _grid("equalise_by_bands", "equalise", ways=8, lanes=[1, 16], rows=32, unroll=8),
    "unsharp": _grid("unsharp", "strips", lanes=[16, 32], rows=48, unroll=[2, 4], **_DETAIL),
    "harris": _grid("harris", "together", lanes=16, rows=120, unroll=[2, 3], fold=8, **_GRADIENTS),
    "chain": _grid(
        "chain_with_margins", "chain", lanes=[16, 32], rows=32, unroll=[2, 4], stored=(0, 6)
    ),
    "recursive": _grid(
        "recursive_transposed",
        "recursive",
        columns=[32, 64],
        rows=32,
        block=(16, 8),
        back=(16, 16),
    ),
    "blend": _grid(
        "blend", "blend", lanes=32, rows=[120, 240], columns=[1024, 4096], sliding=0, unroll=2
    ),
}
