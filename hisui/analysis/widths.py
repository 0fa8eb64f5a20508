"""Which values of the type INT can be computed in 32 bits.

One can if its range fits, or if only its low bits are needed: those of a sum, a product or a
bitwise operation follow from the low bits of the operands.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from hisui.analysis.value_ranges import Range, ValueRanges
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64, INT

_MODULAR = (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.NOT, Op.AND, Op.OR, Op.XOR, Op.SELECT)
_SHORT, _LONG = I32.bits, INT.bits
_SMALL_TERM, _BLOCKWISE_TERM = 1 << 17, 1 << 23


class Widths:
    """Goes backward from each use, with the number of low bits that it needs."""

    def __init__(self, body: s.Body, ranges: ValueRanges, whole: Iterable[Name]) -> None:
        """`whole` are the names that the code around the body needs in 64 bits."""
        self._ranges = ranges
        self._bits: dict[Name, int] = dict.fromkeys(whole, _LONG)
        self.long_nodes: dict[s.Statement, set[Expr]] = {}
        """For each statement, the nodes of the type INT that are computed in 64 bits."""
        writers: dict[Name, list[s.Statement]] = defaultdict(list)
        self._todo = [each for each in s.walk(body) if not self.is_proven(each)]
        for each in self._todo:
            for name in each.writes():
                writers[name].append(each)
        self._writers = writers
        while self._todo:
            self._visit(self._todo.pop())

    def is_proven(self, statement: s.Statement) -> bool:
        """Tell whether a statement is a check that cannot fail."""
        if not isinstance(statement, s.Check):
            return False
        return bool(self._ranges.nodes[statement][statement.condition].low)

    def is_long(self, name: Name) -> bool:
        return self._bits.get(name, 0) > _SHORT

    def _fits(self, name: Name) -> bool:
        found = self._ranges.variables.get(name)
        return found is not None and found.fits(I32) and not self.is_long(name)

    def _need(self, name: Name, bits: int) -> None:
        if not self._fits(name) and bits > self._bits.get(name, 0):
            self._bits[name] = bits
            self._todo += self._writers[name]

    def _visit(self, statement: s.Statement) -> None:
        known = self._ranges.nodes[statement]
        needed = dict.fromkeys(statement.exprs(), _LONG)
        if isinstance(statement, s.Assign) and statement.target.type is INT:
            target = statement.target
            needed[statement.value] = _LONG if self._fits(target) else self._bits.get(target, 0)
        long_nodes = self.long_nodes[statement] = set()
        for node in reversed(known):
            bits = needed.get(node, 0)
            name = node.buffer if node.op is Op.READ else node if node.op is Op.VAR else None
            if node.type is INT and name is not None:
                self._need(name, bits)
            elif node.type is INT:
                bits = min(bits, _SHORT) if known[node].fits(I32) else bits
                if bits > _SHORT or not _is_short_with(node, bits, known):
                    long_nodes.add(node)
                    bits = _LONG
            for operand, count in zip(node.args, _operand_bits(node, bits, known), strict=True):
                needed[operand] = max(needed.get(operand, 0), count)


def large_terms(known: Mapping[Expr, Range], sums: Container[Name]) -> Iterator[Expr]:
    """Yield what a statement adds to these long variables, if it may exceed a pixel's range."""
    for node in known:
        if node.op in (Op.ADD, Op.SUB) and node.type in (INT, I64) and node.args[0] in sums:
            term = node.args[1]
            if not term.is_const and max(-term.low, term.high) > _SMALL_TERM:
                yield term


def is_blockwise(term: Range) -> bool:
    """Tell whether lanes of 32 bits can add up enough such terms before they are widened."""
    return bool(max(-term.low, term.high) < _BLOCKWISE_TERM)


def is_short_count(count: Range) -> bool:
    return bool(count.low >= 0 and count.high < _SHORT)


def _is_short_with(node: Expr, bits: int, known: Mapping[Expr, Range]) -> bool:
    """Tell whether an operation in 32 bits gives that many of the node's low bits."""
    if node.op in _MODULAR or node.op in (Op.CONST, Op.CAST):
        return True
    first, last = known[node.args[0]], known[node.args[-1]]
    if node.op is Op.SHL:
        return is_short_count(last)
    if node.op is Op.SHR:
        return first.fits(I32) or (is_short_count(last) and bits + last.high <= _SHORT)
    return all(known[each].fits(I32) for each in node.args)


def _operand_bits(node: Expr, bits: int, known: Mapping[Expr, Range]) -> list[int]:
    """Return how many low bits of each operand are needed for that many of the node's."""
    if node.op is Op.CAST and not node.type.is_real:
        return [min(bits, node.type.bits) if node.type is INT else node.type.bits]
    if node.type is not INT:
        return [_LONG for _ in node.args]
    if node.op is Op.AND and (mask := known[node.args[1]]).low >= 0:
        return [min(bits, mask.high.bit_length()), bits]
    if node.op in _MODULAR:
        return [bits for _ in node.args]
    if node.op is Op.SHL:
        return [bits, _LONG]
    if node.op is Op.SHR and is_short_count(count := known[node.args[1]]):
        return [min(bits + count.high, _LONG), _LONG]
    return [_LONG for _ in node.args]
