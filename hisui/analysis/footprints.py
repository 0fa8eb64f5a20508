"""Which pixels of an image a stage reads."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from hisui.analysis.affine import PERIOD, AffineIndices
from hisui.ir.exprs import Expr


@dataclass(frozen=True)
class Footprint:
    """At the coordinate c, indices lie within floor(c * scale) + low .. high."""

    scale: Fraction
    low: int
    high: int


def reach(walks: AffineIndices, indices: Iterable[Expr]) -> Footprint | None:
    """None unless they all move forward at one pace."""
    scales, ends = set(), list[int]()
    for index in indices:
        walk, rest = walks.split(index)
        low = sum(min(term.low * k, term.high * k) for term, k in rest.terms.items())
        high = sum(max(term.low * k, term.high * k) for term, k in rest.terms.items())
        offsets = [walk.at(k) - math.floor(k * walk.scale) for k in range(PERIOD)]
        scales.add(walk.scale)
        ends += [min(offsets) + low, max(offsets) + high]
    scale = scales.pop()
    return Footprint(scale, min(ends), max(ends)) if scale > 0 and not scales else None
