"""A function whose volumes have become images, and what its schedule must know of their planes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hisui.ir.exprs import MAX_EXTENT, Expr, assume, opaque
from hisui.ir.ops import Op
from hisui.ir.statements import Function, Stage

_COORDINATE = "folded coordinate"


def folded_coordinate(value: Expr) -> Expr:
    """Mark what a folded stage computes as its y or z, so that no read there counts as a gather."""
    return opaque(Op.ASSUME, value.type, (value,), _COORDINATE, assume(value, 0, MAX_EXTENT))


def is_folded_coordinate(node: Expr) -> bool:
    return node.op is Op.ASSUME and node.data == _COORDINATE


class Origin(NamedTuple):
    """What a folded stage was."""

    stage: Stage
    run_rows: Expr
    """Its rows come in runs of this many: a plane, or in a scan along z those of one y."""
    first_plane: Expr


Origins = Mapping[Stage, Origin]


class Folded(NamedTuple):
    """The result of passes/fold.py. Only the stages that went over volumes have origins."""

    function: Function
    origins: Origins
