"""Puts each read's indices into the read itself, in the form that analysis/affine.py takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, names_in, postorder, substitute, with_args
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename

_LARGEST_INDEX = 24  # nodes


def spell_out_coordinates(stage: s.Stage, sizes: Mapping[Buffer, tuple[Expr, ...]]) -> s.Stage:
    """Replace the variables in each read's indices by their values, where those are short."""
    assignments = [each for each in s.walk(stage.body) if isinstance(each, s.Assign)]
    counts = Counter(each.target for each in assignments)
    changing = set(s.written_in(stage.body))
    values: dict[Expr, Expr] = {}
    for each in assignments:
        if counts[each.target] == 1 and each.target not in stage.carried:
            value = substitute(each.value, values)
            nodes = list(postorder([value]))
            is_plain = not any(node.op == Op.READ or node.type.is_real for node in nodes)
            if is_plain and len(nodes) < _LARGEST_INDEX and changing.isdisjoint(names_in([value])):
                values[each.target] = value

    def rule(node: Expr) -> Expr:
        if node.op != Op.READ or node.buffer in stage.arrays:
            return node
        indices = [substitute(each, values) for each in node.indices]
        if node.border == Border.CLAMP:
            sides = sizes.get(node.buffer, [None for _ in indices])
            indices = [_unclamped(*pair) for pair in zip(indices, sides, strict=True)]
        return with_args(node, (*indices, *node.outside))

    return replace(stage, body=rename(stage.body, {}, rule))


def _unclamped(index: Expr, size: Expr | None) -> Expr:
    """Return a simpler index that gives the same pixel, since the read clamps it."""
    while index.op in (Op.MIN, Op.MAX):
        is_min = index.op == Op.MIN
        edges = [each for each in index.args if (size and each is size - 1) or not is_min]
        edges = [each for each in edges if is_min or each.equals(0)]
        if not edges:
            break
        index = index.args[1] if index.args[0] is edges[0] else index.args[0]
    if index.op == Op.DIV and index.args[1].is_const and index.args[1].value in (2, 4):
        return index.args[0] >> int(index.args[1].value) // 2  # they differ only below zero
    return index
