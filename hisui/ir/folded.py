"""A function whose volumes have become images, and what its schedule must know of their planes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hisui.ir.exprs import Expr
from hisui.ir.statements import Function, Stage


class Origin(NamedTuple):
    """What a folded stage was."""

    stage: Stage
    run_rows: Expr
    """Its rows come in runs of this many: a plane, or in a scan along z those of one y."""


Origins = Mapping[Stage, Origin]


class Folded(NamedTuple):
    """The result of passes/fold.py. Only the stages that went over volumes have origins."""

    function: Function
    origins: Origins
