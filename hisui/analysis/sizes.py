"""The sizes of a function's stages for given arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hisui.analysis.intervals import Interval, Known
from hisui.analysis.traces import distinct_steps, trace
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, extents


def known_inputs(function: s.Function, arguments: Sequence[Any]) -> Known:
    """Return the numbers and the extents that Python arguments give to the inputs.

    A number that Dask has yet to compute stays unknown, as does an extent that it gives as NaN.
    """
    known: Known = {}
    for name, value in zip(function.inputs, arguments, strict=False):
        if isinstance(name, Buffer):
            shape = (1, 1, *np.shape(value)[: name.rank])
            pairs = zip(extents(name), reversed(shape), strict=False)
            known |= {side: Interval(n, n) for side, n in pairs if not math.isnan(n)}
        elif isinstance(value, int | float | np.number):
            number = name.type.wrap(value.item() if isinstance(value, np.number) else value)
            known[name] = Interval(number, number)
    return known


def stage_sizes(function: s.Function, inputs: Known) -> dict[s.Stage, tuple[int, ...]]:
    """Return the units along each axis, for those stages that have the same size in every run."""
    sizes = {}
    for step in distinct_steps(trace(function, inputs, precise=False).steps):
        if isinstance(step.statement, s.Stage):
            edges = [each.exact for each in step.operands]
            if None not in edges:
                pairs = zip(edges[::2], edges[1::2], strict=True)
                sizes[step.statement] = tuple(stop - start for start, stop in pairs)
    return sizes
