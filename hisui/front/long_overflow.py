"""Outside pixel and tile blocks, arithmetic on ints that ends beyond 64 bits is an error.

Each run of `+`, `-` and `*` is computed once more in doubles. A result that has wrapped is a
multiple of 2^64 away from that, while one that only passed the limit on its way is right.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from hisui.analysis.value_ranges import Range, ValueRanges
from hisui.analysis.widths import Widths
from hisui.front.context import Context
from hisui.front.values import Numbers
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Expr, cast, const, make, operation_bounds, postorder
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F64, I32, INT, U64
from vsoc.support.diagnostics import Span

_OPS = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}
_ON_BITS = (Op.AND, Op.OR, Op.XOR)
_MESSAGE = (
    "this integer needs more than 64 bits: compute it in doubles, as in (double)a * b, "
    "or cast it to (uint64) if it should wrap"
)


def noted(
    context: Context, operator: str, a: Numbers, b: Numbers, result: Numbers, span: Span
) -> Numbers:
    """Return an operator's result, and note it for a test if it may have wrapped."""
    op = _OPS.get(operator)
    if op is None or context.block or result.is_hash or result.type not in (I32, INT):
        return result
    first, second = a.items[0], b.items[0]
    if not result.is_pixel and first.is_const and second.is_const:
        exact = operation_bounds(op, first, second)
        if exact and not INT.holds(*exact):  # keep it unfolded, as its uses may need few bits
            operand = context.variable("operand", INT)
            context.out.append(s.Assign(operand, cast(INT, first)))
            result = replace(result, items=(make(op, operand, const(second.value, INT)),))
    for each in result.items:
        if each.op in _OPS.values() and each.type is INT and _is_unbounded(Range.of(each)):
            context.arithmetic.setdefault(each, span)
    return result


def with_overflow_checks(function: s.Function, spans: Mapping[Expr, Span]) -> s.Function:
    """Test those of the noted results that may wrap, and of which more than 32 bits are used."""
    if all(_is_step(each, {it: Range.of(it) for it in each.args}) for each in spans):
        return function
    ranges = ValueRanges.of_function(function)
    long_nodes = Widths(function.body, ranges, function.outputs).long_nodes

    def tested(body: s.Body) -> s.Body:
        result: list[s.Statement] = []
        for each in body:
            known = ranges.nodes[each]
            doubtful = {e for e in known if e in spans and _is_unbounded(known[e])}
            if doubtful and each in long_nodes:
                for node, is_used in _results(each, doubtful).items():
                    if node in long_nodes[each] and not _is_step(node, known):
                        holds = ~is_used | _is_exact(node, doubtful)
                        result.append(s.Check(holds, _MESSAGE, spans[node]))
            result.append(each if isinstance(each, s.Stage) else s.with_bodies(each, tested))
        return tuple(result)

    return replace(function, body=tested(function.body))


def _is_unbounded(values: Range) -> bool:
    return bool(values.low <= INT.low and values.high >= INT.high)


def _is_step(node: Expr, known: Mapping[Expr, Range]) -> bool:
    """Tell whether it only adds 32 bits to a variable, which takes 2^32 turns to overflow."""
    large = [each for each in node.args if not known[each].fits(I32)]
    return node.op is not Op.MUL and len(large) == 1 and large[0].op is Op.VAR


def _results(statement: s.Statement, operations: set[Expr]) -> dict[Expr, Expr]:
    """Return the operations that end a run and count as numbers, with when they are evaluated."""
    reached = dict.fromkeys(statement.exprs(), TRUE)
    results = {each: TRUE for each in reached if each in operations}
    for node in reversed(list(postorder(statement.exprs()))):
        takes_bits = node.type is U64 or node.op in _ON_BITS
        for operand, condition in zip(node.args, _conditions(node), strict=True):
            when = reached[node] & condition
            reached[operand] = when | reached.get(operand, FALSE)
            if operand in operations and node not in operations and not takes_bits:
                results[operand] = when | results.get(operand, FALSE)
    return results


def _conditions(node: Expr) -> Iterator[Expr]:
    """Yield for each operand when it is evaluated, in `c ? a : b`, `a && b` and `a || b`."""
    if node.op is Op.SELECT:
        yield from (TRUE, node.condition, ~node.condition)
    elif node.type is BOOL and node.op in (Op.AND, Op.OR):
        yield from (TRUE, node.args[0] if node.op is Op.AND else ~node.args[0])
    else:
        yield from (TRUE for _ in node.args)


def _is_exact(result: Expr, operations: set[Expr]) -> Expr:
    reals: dict[Expr, Expr] = {}
    for node in postorder([result]):
        if node in operations:
            reals[node] = make(node.op, *(reals.get(it) or cast(F64, it) for it in node.args))
    return make(Op.ABS, reals[result] - cast(F64, result)) < 2.0**63
