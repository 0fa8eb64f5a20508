"""Which values differ from lane to lane, and how the lanes of a read lie in memory."""

from __future__ import annotations

from hisui.analysis.affine import AffineIndex, AffineIndices
from hisui.analysis.footprints import offset_bounds
from hisui.analysis.linear import Linear, linear
from hisui.ir.exprs import FEW_CHANNELS, WIDTH, Expr, Gather, cast, make, postorder
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, I64
from hisui.passes.vector.flatten import Flat, column_of
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle

_ADVANCES = (1, 2, 4, 8, 12, 16)  # from a quarter of a pixel for each lane, to four
_OPERATIONS_WORTH_A_GATHER = 6
_OPERATIONS_OF_A_LOOP = 100


class Uniformity:
    """Answers questions about the expressions of one flattened stage, and remembers the answers."""

    def __init__(self, flat: Flat) -> None:
        self.x = flat.x
        self.counters: dict[Expr, tuple[Expr, Expr]] = {}
        """The start and the stop of each inner loop's index."""
        self._indices = AffineIndices(flat.x)
        self._affine: dict[Expr, tuple[AffineIndex, Expr] | None] = {}
        self._periodic: dict[Expr, AffineIndex | None] = {}
        self._operands: dict[Expr, list[Expr]] = {}
        self._varies = {flat.x: True}
        self._in_loop: dict[Expr, bool] = {}
        for loop in flat.all_loops():
            self._varies |= {each.variable: True for each in loop.carried}
            if counter := loop.counter:
                self.counters[counter.variable] = counter.start, counter.stop
                self._in_loop[counter.variable] = True

    def varies(self, root: Expr) -> bool:
        """Whether the value differs from lane to lane."""
        varies = self._varies
        if root not in varies:
            for node in postorder([root], varies):
                varies[node] = node.op == Op.COLUMN or any(varies[arg] for arg in node.args)
        return varies[root]

    def is_row_invariant(self, root: Expr) -> bool:
        """Whether the value is the same along the whole row."""
        in_loop = self._in_loop
        if root not in in_loop:
            for node in postorder([root], in_loop):
                in_loop[node] = any(in_loop[arg] for arg in node.args)
        return not in_loop[root] and not self.varies(root)

    def affine(self, x: Expr) -> tuple[AffineIndex, Expr] | None:
        """Splits an index into the part that moves with the lanes and an offset that they share."""
        if x not in self._affine:
            index, rest = self._indices.split(x)
            counted = {term: rest.terms[term] for term in rest.terms if term in self.counters}
            bounds = (bound for term in counted for bound in self.counters[term])
            is_regular = (
                index.advance in _ADVANCES
                and max(map(abs, index.firsts)) < 1 << 20
                and all(self.is_row_invariant(term) or term in counted for term in rest.terms)
                and all(abs(factor) <= 1 << 16 for factor in counted.values())
                and all(map(self.is_row_invariant, bounds))
            )
            self._affine[x] = (index, rest.build(I32)) if is_regular else None
        return self._affine[x]

    def is_unit_stride(self, x: Expr) -> bool:
        """Whether each lane's index is at one distance from its own x, all along the row."""
        split = self.affine(x)
        return split is not None and split[0].is_unit and self.is_row_invariant(split[1])

    def periodic(self, node: Expr) -> AffineIndex | None:
        """Describes a value that only repeats with x, such as x & 1. Each vector has one phase."""
        if node not in self._periodic:
            index = self._indices.of(node) if self.varies(node) else None
            self._periodic[node] = index if index and not index.advance else None
        return self._periodic[node]

    def offset_range(self, offset: Expr) -> tuple[Expr, Expr]:
        """The lowest and the highest value of an offset during the loops, as longs."""
        form = linear(offset)
        counted = {term: form.terms[term] for term in form.terms if term in self.counters}
        fixed = {term: form.terms[term] for term in form.terms if term not in counted}
        rest = Linear(fixed, form.constant).build(I32)  # it wraps as the index does
        bounds = offset_bounds(Linear({rest: 1, **counted}, 0), self._term_range)
        assert bounds is not None
        return bounds

    def _term_range(self, term: Expr) -> tuple[Expr, Expr]:
        """The lowest and the highest value of a loop's index, or of a term that no loop changes."""
        if term not in self.counters:
            return cast(I64, term), cast(I64, term)
        start, stop = (cast(I64, bound) for bound in self.counters[term])
        return make(Op.MIN, start, stop - 1), make(Op.MAX, start, stop - 1)

    def is_contiguous(self, node: Expr) -> bool:
        """Whether a read's lanes lie evenly spaced in one row."""
        if isinstance(node, Gather) and node.jumps_along(WIDTH):
            return False
        split = self.affine(node.args[0])
        row_is_safe = all(
            self.is_row_invariant(at) or (not self.varies(at) and node.border != Border.CONSTANT)
            for at in node.indices[1:]
        )
        # Vectors are split by twos and by three, but not by nine.
        return bool(row_is_safe and split and split[0].advance * node.buffer.channels % 9)

    def is_look_up(self, node: Expr) -> bool:
        """Whether a read picks a byte by a byte, from a table that is likely to have all 256."""
        buffer, index = node.buffer, node.args[0]
        return (
            buffer.pixel_bytes == 1
            and 0 <= index.low < 128 <= index.high < 256
            and self.is_row_invariant(node.args[1])
            and not any(map(self.varies, node.outside))
            and not self.is_contiguous(node)
        )

    def is_lane_by_lane(self, node: Expr) -> bool:
        """Whether a read takes a load for each lane, as most gathers and odd strides do."""
        return not (self.is_contiguous(node) or self.is_look_up(node))

    def operands(self, node: Expr) -> list[Expr]:
        """The operands that are needed as vectors."""
        if node not in self._operands:
            is_leaf = self.is_contiguous(node) if node.op == Op.READ else self.periodic(node)
            self._operands[node] = [] if is_leaf else list(filter(self.varies, node.args))
        return self._operands[node]


def vector_nodes(flat: Flat, lanes: Uniformity | None = None) -> list[Expr]:
    """Returns the values that are needed as vectors, or raises NotVectorisable."""
    lanes = lanes or Uniformity(flat)
    if any(lanes.varies(bound) for bounds in lanes.counters.values() for bound in bounds):
        raise NotVectorisable(Obstacle.DIVERGENT_LOOP)
    if not all(
        lanes.is_unit_stride(each.x) and all(map(lanes.is_row_invariant, each.indices[1:]))
        for each in flat.stores
    ):
        raise NotVectorisable(Obstacle.SCATTER)
    nodes = list(dict.fromkeys(root for root in flat.roots() if lanes.varies(root)))
    found = set(nodes)
    for node in nodes:
        for each in [column_of(node).value] if node.op == Op.COLUMN else lanes.operands(node):
            if each not in found:
                found.add(each)
                nodes.append(each)
    used = [*flat.stored(), *(node.buffer for node in nodes if node.op == Op.READ)]
    if flat.channels == 1 and any(each.channels > FEW_CHANNELS for each in used):
        raise NotVectorisable(Obstacle.MANY_CHANNELS)
    gathers = sum(node.op == Op.READ and lanes.is_lane_by_lane(node) for node in nodes)
    work = sum(node.op not in (Op.READ, Op.CAST, Op.VAR) for node in nodes)
    if gathers * _OPERATIONS_WORTH_A_GATHER > work + len(flat.loops) * _OPERATIONS_OF_A_LOOP:
        raise NotVectorisable(Obstacle.GATHERS)
    return nodes
