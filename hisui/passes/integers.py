"""Gives each value of the type INT its width, 32 bits or 64, so that no INT is left.

It assumes remove_dead_code, and leaves dead code. Checks that the ranges prove are dropped.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from hisui.analysis.value_ranges import Range, ValueRanges
from hisui.analysis.widths import Widths, is_blockwise, is_short_count, large_terms
from hisui.ir import statements as s
from hisui.ir.exprs import (
    ABOUT_A_BUFFER,
    ZERO,
    Buffer,
    Expr,
    Name,
    assume,
    cast,
    const,
    convert,
    make,
    opaque,
    select,
    var,
    with_args,
    with_buffer,
)
from hisui.ir.ops import COMPARISONS, CONVERSIONS, Op
from hisui.ir.rename import Namer, rename
from hisui.ir.types import F32, F64, I32, I64, INT, U32, Type


def has_open_widths(function: s.Function) -> bool:
    """Tell whether any of a function's values has the type INT."""
    names = (*function.inputs, *s.written_in(function.body), *s.nodes_in(function.body))
    return any(each.type is INT for each in names)


def separate_reductions(function: s.Function) -> s.Function:
    """Give each stage variables of its own for the INTs that it carries.

    A reduction then has one width throughout, which its parallel form needs.
    """
    fresh = Namer("s")

    def rule(stage: s.Statement) -> s.Body:
        if not isinstance(stage, s.Stage):
            return (stage,)
        written = (name for name in s.written_in(stage.body) if name in stage.carried)
        own = {e: fresh.variable(e) for e in written if isinstance(e, Expr) and e.type is INT}
        if not own:
            return (stage,)
        carried = frozenset(own.get(name, name) for name in stage.carried)  # type: ignore[arg-type]
        inner = replace(stage, body=rename(stage.body, own), carried=carried)
        return *map(s.Assign, own.values(), own), inner, *map(s.Assign, own, own.values())

    return replace(function, body=s.transform(function.body, rule))


def apply_widths(
    function: s.Function, ranges: ValueRanges, guards: Mapping[s.Statement, s.Body]
) -> s.Function:
    """Return the function in I32 and I64. `guards` are what goes before each stage."""
    tests = tuple(each for body in guards.values() for each in body)
    shared = (each for each in s.walk(function.body) if isinstance(each, s.Share))
    whole = [*function.inputs, *function.outputs]
    whole += (name for each in shared for name in (each.buffer, each.source))
    widths = Widths((*function.body, *tests), ranges, whole)
    narrower = _Narrower(function, ranges, widths, guards)
    return replace(
        function,
        inputs=tuple(map(narrower.name, function.inputs)),
        outputs=tuple(map(narrower.name, function.outputs)),
        body=narrower.body(function.body),
    )


class _Narrower:
    def __init__(
        self,
        function: s.Function,
        ranges: ValueRanges,
        widths: Widths,
        guards: Mapping[s.Statement, s.Body],
    ) -> None:
        self._ranges, self._widths, self._guards = ranges, widths, guards
        stages = [each for each in s.walk(function.body) if isinstance(each, s.Stage)]
        self._reduced = {name for each in stages for name in each.carried}

    def name(self, old: Name) -> Any:
        """Return a variable in its width, and with its range as a promise where that holds."""
        if old.type is not INT:
            return old
        kind = I64 if self._widths.is_long(old) else I32
        if isinstance(old, Buffer):
            return replace(old, type=kind)
        found = self._ranges.variables.get(old)
        if found is None or old in self._reduced:  # a part of a reduction starts from the identity
            return var(old.name, kind)
        return var(old.name, kind, (found.low, found.high))

    def body(self, body: Iterable[s.Statement]) -> s.Body:
        guarded = (e for each in body for e in (*self._guards.get(each, ()), each))
        return tuple(self._statement(each) for each in guarded if not self._widths.is_proven(each))

    def _statement(self, old: s.Statement) -> s.Statement:
        built = self._build(old)

        def on_field(value: Any) -> Any:
            if isinstance(value, Expr) and value in built:
                return cast(I64, built[value]) if value.type is INT else built[value]
            if isinstance(value, Expr | Buffer):
                return self.name(value)
            if type(value) in (tuple, frozenset):
                return type(value)(map(on_field, value))
            return value

        if isinstance(old, s.Assign):
            target = self.name(old.target)
            return s.Assign(target, cast(target.type, built[old.value]))
        own = {
            each.name: (self.body if each.name in ("body", "otherwise") else on_field)(
                getattr(old, each.name)
            )
            for each in fields(old)
        }
        if isinstance(old, s.Store) and old.buffer.type is INT:
            kind = self.name(old.buffer).type
            own["values"] = tuple(cast(kind, built[each]) for each in old.values)
        return replace(old, **own)

    def _build(self, statement: s.Statement) -> dict[Expr, Expr]:
        """Return each node anew. One that is computed in 32 bits has the low bits of its value."""
        known, long_nodes = self._ranges.nodes[statement], self._widths.long_nodes[statement]
        terms = {each for each in large_terms(known, self._reduced) if is_blockwise(known[each])}
        built: dict[Expr, Expr] = {}
        for node in known:
            args = [built[each] for each in node.args]
            if node.op is Op.VAR:
                built[node] = self.name(node)
            elif node.op in ABOUT_A_BUFFER and node.buffer.type is INT:
                built[node] = _about(self.name(node.buffer), node, args)
            elif node.type is INT:
                built[node] = _operation(I64 if node in long_nodes else I32, node, args, known)
            elif node.args and node.args[0].type is INT:
                built[node] = _consumer(node, built, known)
            else:
                built[node] = _without_detour(with_args(node, tuple(args)))
            if node in terms:  # so that vector code can sum it in blocks
                built[node] = cast(I64, assume(cast(I32, built[node]), *known[node][:2]))
        return built


def _about(buffer: Buffer, node: Expr, args: list[Expr]) -> Expr:
    """Return a READ, an INSIDE or an EXTENT of a buffer that has got its width."""
    if node.op is not Op.READ:
        return with_buffer(with_args(node, tuple(args)), buffer)
    anything = var("element", buffer.type)
    return opaque(Op.READ, buffer.type, tuple(args), node.access._replace(buffer=buffer), anything)


def _operation(kind: Type, node: Expr, args: list[Expr], known: Mapping[Expr, Range]) -> Expr:
    """Return a node of the type INT in that type."""
    match node.op:
        case Op.CONST:
            return const(node.value, kind)
        case Op.SELECT:
            return select(args[0], cast(kind, args[1]), cast(kind, args[2]))
        case Op.ASSUME:
            return assume(cast(kind, args[0]), node.low, node.high)
        case Op.SHR if kind is I32 and not is_short_count(known[node.args[1]]):
            count = make(Op.MIN, cast(I32, args[1]) & INT.bits - 1, const(I32.bits - 1))
            return cast(I32, args[0]) >> count
        case Op.DIV | Op.MOD if kind is I64 and all(known[e].fits(U32) for e in node.args):
            return cast(I64, make(node.op, *(cast(U32, each) for each in args)))
        case op if op in CONVERSIONS:
            return convert(op, kind, args[0])
    return make(node.op, *(cast(kind, each) for each in args))


def _consumer(node: Expr, built: Mapping[Expr, Expr], known: Mapping[Expr, Range]) -> Expr:
    """Return a comparison or a conversion of INTs."""
    args = [built[each] for each in node.args]
    fits = all(known[each].fits(I32) for each in node.args)
    if node.op in COMPARISONS:
        is_variable = any(each.op is Op.VAR and each.type is I64 for each in args)
        kind = I32 if fits and not is_variable else I64
        return make(node.op, *(cast(kind, each) for each in args))
    (source,) = node.args
    is_sum = source.op in (Op.ADD, Op.SUB) and all(known[each].fits(I32) for each in source.args)
    if node.op is Op.SAT and node.type is I32 and is_sum and not fits:
        return _saturating(source.op, *(cast(I32, built[each]) for each in source.args))
    return convert(node.op, node.type, cast(I32, args[0]) if fits else args[0])


def _saturating(op: Op, a: Expr, b: Expr) -> Expr:
    """Return a saturated sum or difference of two ints, without leaving 32 bits."""
    low, high = const(I32.low), const(I32.high)
    below, above = make(Op.MIN, b, ZERO), make(Op.MAX, b, ZERO)
    least, most = (low - below, high - above) if op is Op.ADD else (low + above, high + below)
    return make(op, make(Op.MIN, make(Op.MAX, a, least), most), b)


def _without_detour(node: Expr) -> Expr:
    """Convert an int straight to a float, which a double on the way does not change."""
    if node.op is not Op.CAST or node.type is not F32:
        return node
    (double,) = node.args
    if double.op is not Op.CAST or double.type is not F64:
        return node
    (source,) = double.args
    return cast(F32, cast(I32, source)) if I32.holds(source.low, source.high) else node
