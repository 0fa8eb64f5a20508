"""Chooses how vector code computes each window: in shared columns, unrolled, or in loops.

The choice is made on a Window node, before anything is unrolled. A stencil that is written out by
hand is raised to the same form (analysis/stencils.py), and goes through the same choice.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from hisui.analysis.recurrences import Pattern
from hisui.analysis.stencils import Offset, Reduction, Stencil, Taps, window_reductions
from hisui.ir import statements as s
from hisui.ir.exprs import Expr
from hisui.ir.ops import Op
from hisui.passes.vector.channels import merge_channels
from hisui.passes.vector.columns import WIDEST_COLUMN_USE, respell_taps, share_shifted_values
from hisui.passes.vector.flatten import Flat, can_unroll, flatten
from hisui.passes.vector.windows import (
    SharedColumn,
    raise_stencils,
    replace_windows,
    with_columns,
)


class Unshared(Enum):
    """Why neighbours do not share the columns of a window. Its loops then run, or are unrolled."""

    RUN_TIME_SIZE = "its size is given at run time"
    TOO_LARGE = "it is too large to unroll"
    REAL = "reals are joined in their order"
    NOT_TAPS = "its terms are not pixels at constant offsets, with constant weights"
    NO_PRODUCT = "it is no product of a column and a row that would save work"
    BESIDE_LOOP = "the block has a loop that is not unrolled"


class WindowSchedule(NamedTuple):
    """How one reduction over a window is computed. It has columns, or else a refusal."""

    window: s.Window | None
    accumulator: Expr | None
    """These two are None for a stencil that is written out by hand."""
    reduction: Reduction | None = None
    columns: tuple[SharedColumn, ...] = ()
    refusal: Unshared | None = None


def flatten_windows(
    stage: s.Stage, pattern: Pattern, *, may_interleave: bool = True
) -> tuple[Flat, tuple[WindowSchedule, ...]]:
    """Return a flat unit in which neighbours share what they can, and the choice for each window.

    It raises NotVectorisable as `flatten` does.
    """
    choices = list(schedule_windows(stage))
    flat = flatten(_carried_out(stage, choices), pattern)
    if flat.loops and any(each.columns for each in choices):
        choices = [
            e._replace(columns=(), refusal=e.refusal or Unshared.BESIDE_LOOP) for e in choices
        ]
        flat = flatten(stage, pattern)
    if may_interleave:
        flat = merge_channels(flat, pattern.operations)
    if flat.loops:
        return flat, tuple(choices)
    taps = flat.taps()

    def choose(reduction: Reduction) -> tuple[SharedColumn, ...]:
        if columns := choose_columns(reduction, taps):
            choices.append(WindowSchedule(None, None, reduction, columns))
        return columns

    flat = share_shifted_values(raise_stencils(respell_taps(flat), choose))
    return flat, tuple(choices)


def _carried_out(stage: s.Stage, choices: list[WindowSchedule]) -> s.Stage:
    """Return the stage with its shared columns in place of the windows' loops."""
    values: dict[s.Statement, dict[Expr, Expr]] = defaultdict(dict)
    for window, accumulator, reduction, columns, _ in choices:
        if window and accumulator and reduction and columns:
            values[window][accumulator] = with_columns(reduction, columns)
    return replace(stage, body=replace_windows(stage.body, values)) if values else stage


def schedule_windows(stage: s.Stage) -> Iterator[WindowSchedule]:
    """Yield the choice for each accumulator of each of a stage's windows."""
    for window in (each for each in stage.descendants if isinstance(each, s.Window)):
        if window.shape is None or not can_unroll(window):
            refusal = Unshared.TOO_LARGE if window.shape else Unshared.RUN_TIME_SIZE
            yield from (WindowSchedule(window, e, refusal=refusal) for e, _ in window.updates)
            continue
        taps = Taps(stage.coordinates, set(s.written_in(stage.body)))
        reductions = window_reductions(window, taps)
        for name, _ in window.updates:
            if (reduction := reductions.get(name)) is None:
                refusal = Unshared.REAL if name.type.is_real else Unshared.NOT_TAPS
                yield WindowSchedule(window, name, refusal=refusal)
            elif columns := choose_columns(reduction, taps):
                yield WindowSchedule(window, name, reduction, columns)
            else:
                yield WindowSchedule(window, name, reduction, refusal=Unshared.NO_PRODUCT)


def choose_columns(reduction: Reduction, taps: Taps) -> tuple[SharedColumn, ...]:
    """Return the columns of a reduction that save work if neighbours share them."""
    found: list[SharedColumn] = []
    for stencil in taps.stencils(reduction.terms):
        for rows, xs in _rectangles(stencil).items():
            if len(xs) + len(rows) >= len(xs) * len(rows) or xs[-1] - xs[0] > WIDEST_COLUMN_USE:
                continue
            covered = {(x, *row): stencil[(x, *row)] for x in xs for row in rows}
            if reduction.op == Op.ADD and len(covered) < len(stencil):
                continue
            weights = {offset: reduction.terms[tap] for offset, tap in covered.items()}
            if factors := _factorise(weights, xs, rows):
                down = {taps.at_own_column(stencil[(xs[0], *e)]): factors[0][e] for e in rows}
                found.append(SharedColumn(down, factors[1], tuple(covered.values())))
    return tuple(found)


def _rectangles(stencil: Stencil) -> dict[tuple[Offset, ...], list[int]]:
    """Group a stencil's columns by the rows in which they have taps."""
    rows_at: dict[int, list[Offset]] = defaultdict(list)
    for offset in sorted(stencil):
        rows_at[offset[0]].append(offset[1:])
    alike: dict[tuple[Offset, ...], list[int]] = defaultdict(list)
    for x, rows in rows_at.items():
        alike[tuple(rows)].append(x)
    return alike


def _factorise(
    weights: Mapping[Offset, int], xs: list[int], rows: tuple[Offset, ...]
) -> tuple[dict[Offset, int], dict[int, int]] | None:
    """Return the weights down a column and across a row whose products are these, if any are."""
    first = {row: weights[(xs[0], *row)] for row in rows}
    common = math.gcd(*first.values()) * (-1 if first[rows[0]] < 0 else 1)
    down = {row: weight // common for row, weight in first.items()}
    across = {x: weights[(x, *rows[0])] // down[rows[0]] for x in xs}
    is_product = all(weight == across[at[0]] * down[at[1:]] for at, weight in weights.items())
    return (down, across) if is_product else None
