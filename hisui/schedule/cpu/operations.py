"""The cost of one step of a vector loop, in vector instructions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, postorder
from hisui.ir.ops import Op
from hisui.ir.types import Type
from hisui.schedule.cpu.accesses import ReadAccess, Shape, WriteAccess
from hisui.schedule.cpu.body import VectorBody

_SCALARISED = 25  # operations for one vector that is made lane by lane


def count_operations(
    body: VectorBody,
    shape: Shape,
    reads: Mapping[Expr, ReadAccess],
    writes: Mapping[s.Store, WriteAccess],
    summands: Mapping[Expr, Type],
) -> int:
    """Estimates a step, with each inner loop run once. `summands` has the reductions' terms."""
    results = [(value, store.buffer.type) for store in writes for value in store.values]
    return (
        _values(body, shape, reads, body.nodes, [*results, *summands.items()])
        + sum(_interleaving(shape, store, access) for store, access in writes.items())
        + sum(map(shape.parts, summands.values()))
    )


def count_window_fill(body: VectorBody, shape: Shape, reads: Mapping[Expr, ReadAccess]) -> int:
    """Estimates the work of computing the shared columns once more, before a run of steps."""
    needed = set(postorder(body.shifts))
    nodes = [node for node in body.nodes if node in needed]
    shifting = sum(shape.parts(body.lanes.of(column)) for column in body.shifts)
    return _values(body, shape, reads, nodes, []) + shifting


def _values(
    body: VectorBody,
    shape: Shape,
    reads: Mapping[Expr, ReadAccess],
    nodes: Sequence[Expr],
    results: list[tuple[Expr, Type]],
) -> int:
    """Counts what it takes to load and compute the nodes, and to bring results to their lanes."""
    computed = (node for node in nodes if node not in reads)
    operands = [
        (operand, body.lanes.of_operand(node, operand))
        for node in nodes
        for operand in body.uniformity.operands(node)
    ]
    return (
        sum(_weight(body, node) * shape.parts(body.lanes.of(node)) for node in computed)
        + _loads({node: reads[node] for node in nodes if node in reads})
        + _conversions(body, shape, operands + results)
    )


def _weight(body: VectorBody, node: Expr) -> int:
    """The operations for each vector of a value."""
    if body.uniformity.periodic(node) or _is_renaming(node):
        return 0
    if node.op == Op.VAR:
        return int(node is body.flat.x)
    return _SCALARISED if body.lanes.is_scalarised(node) else 1


def _is_renaming(node: Expr) -> bool:
    """Whether a node has the bits of its operand, once that is in the right lanes."""
    if node.op == Op.CAST:
        return not (node.type.is_real or node.args[0].type.is_real)
    return node.op in (Op.BITS, Op.ASSUME)


def _shuffles(count: int) -> int:
    """The rounds of shuffles that interleave this many vectors, or take them apart."""
    return 0 if count == 1 else 1 if count == 3 else 1 + _shuffles(count // 2)


def _loads(reads: Mapping[Expr, ReadAccess]) -> int:
    strides = {
        (node.buffer, node.args[1], each.offset, source.run, source.start): each.stride
        for node, each in reads.items()
        for source in each.sources
    }
    return sum(stride * (1 + _shuffles(stride)) for stride in strides.values())


def _interleaving(shape: Shape, store: s.Store, access: WriteAccess) -> int:
    vectors = len(store.values) * shape.parts(store.buffer.type)
    in_a_run = vectors // access.runs
    return vectors * (_shuffles(in_a_run) + 1) if in_a_run > 1 else 0


def _conversions(body: VectorBody, shape: Shape, uses: list[tuple[Expr, Type]]) -> int:
    """Each doubling or halving of a value's lanes takes one operation for each new vector."""
    made: set[tuple[Expr, int]] = set()
    for value, wanted in uses:
        size = body.lanes.of(value).bytes if body.uniformity.varies(value) else wanted.bytes
        while size != wanted.bytes:
            size = size * 2 if size < wanted.bytes else size // 2
            made.add((value, size))
    return sum(size // shape.narrowest * shape.period for _, size in made)
