"""Where every channel does the same with its own samples, a row is one long run of samples."""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.linear import Linear, linear
from hisui.analysis.stencils import chained
from hisui.ir.exprs import (
    FALSE,
    Expr,
    postorder,
    rewrite,
    with_channel,
)
from hisui.ir.ops import Op
from hisui.passes.vector.flatten import Flat
from hisui.passes.vector.uniformity import Uniformity


def merge_channels(flat: Flat, ops: dict[Expr, Op]) -> Flat:
    """Makes each lane one channel of a pixel, if it can. `ops` has each reduction's operation."""
    lanes = Uniformity(flat)
    reads = [node for node in postorder(flat.roots()) if node.op == Op.READ and lanes.varies(node)]
    counts = {node.buffer.channels for node in reads} | {
        each.buffer.channels for each in flat.stores
    }
    if (
        flat.loops
        or flat.failed is not FALSE
        or len(counts) != 1
        or (channels := counts.pop()) == 1
    ):
        return flat
    if not all(lanes.is_contiguous(node) and lanes.is_unit_stride(node.args[0]) for node in reads):
        return flat

    def as_first_channel(root: Expr) -> tuple[Expr, set[int]]:
        """The value as channel 0 has it, and the channels that it reads, with -1 if it uses x."""
        own = [node for node in postorder([root]) if node in moved]
        uses_x = flat.x in postorder([root], moved)
        found = {node.channel for node in own} | ({-1} if uses_x else set())
        return rewrite([root], lambda node: node, dict(moved))[0], found

    moved = {node: with_channel(node, 0) for node in reads}
    for store in flat.stores:
        for channel, value in enumerate(store.values):
            first, used = as_first_channel(value)
            if first is not store.values[0] or not used <= {channel}:
                return flat
    terms = {}
    for variable, term in flat.terms.items():
        form = (
            linear(term)
            if ops[variable] == Op.ADD
            else Linear(dict.fromkeys(chained(term, ops[variable]), 1), 0)
        )
        shares: list[dict[Expr, int]] = [{} for _ in range(channels)]
        for part, factor in form.terms.items():
            first, used = as_first_channel(part)
            if len(used) != 1 or -1 in used:
                return flat
            shares[used.pop()][first] = factor
        if (
            form.constant
            or any(share != shares[0] for share in shares)
            or (ops[variable] != Op.ADD and len(shares[0]) != 1)
        ):
            return flat
        terms[variable] = Linear(shares[0], 0).build(term.type)
    stores = tuple(replace(store, values=store.values[:1]) for store in flat.stores)
    return replace(flat, stores=stores, terms=terms, channels=channels)
