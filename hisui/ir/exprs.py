"""Expressions: immutable, free of effects, and unique, so that equal ones are the same object.

Each integer node knows an interval that holds its value. `make` folds what constants and intervals
decide. Expressions can be thousands deep, so nothing here recurses over them.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hisui.ir.arithmetic import COMPARISONS, evaluate
from hisui.ir.types import BOOL, I32, Number, Type
from vsoc.support.forks import ProcessLock

MAX_EXTENT = 1 << 30


@dataclass(frozen=True)
class Buffer:
    """A variable that holds an image. An array is one with a single channel."""

    name: str
    type: Type
    channels: int = 1

    def __str__(self) -> str:
        return self.name

    @property
    def pixel_bytes(self) -> int:
        return self.type.bytes * self.channels


@dataclass(frozen=True)
class Access:
    buffer: Buffer
    channel: int
    border: str
    """clamp, mirror, wrap, constant (the read's third argument), or inside (a promise)."""
    content: tuple[tuple[Expr, ...], ...] | None = None
    """The rows of a buffer that is known to hold constants."""


class Expr:
    __slots__ = ("__weakref__", "args", "data", "high", "low", "op", "type")
    op: str
    type: Type
    args: tuple[Expr, ...]
    data: Any
    low: Any
    high: Any

    @property
    def is_const(self) -> bool:
        return self.op == "const"

    def equals(self, number: Number) -> bool:
        return self.op == "const" and self.data == number

    def _binary(self, op: str, other: Expr | Number) -> Expr:
        return make(op, self, other if isinstance(other, Expr) else const(other, self.type))

    def __add__(self, other: Expr | Number) -> Expr:
        return self._binary("add", other)

    def __sub__(self, other: Expr | Number) -> Expr:
        return self._binary("sub", other)

    def __mul__(self, other: Expr | Number) -> Expr:
        return self._binary("mul", other)

    def __truediv__(self, other: Expr | Number) -> Expr:
        return self._binary("div", other)

    def __and__(self, other: Expr | Number) -> Expr:
        return self._binary("and", other)

    def __or__(self, other: Expr | Number) -> Expr:
        return self._binary("or", other)

    def __lshift__(self, other: Expr | Number) -> Expr:
        return self._binary("shl", other)

    def __rshift__(self, other: Expr | Number) -> Expr:
        return self._binary("shr", other)

    def __lt__(self, other: Expr | Number) -> Expr:
        return self._binary("lt", other)

    def __le__(self, other: Expr | Number) -> Expr:
        return self._binary("le", other)

    def __gt__(self, other: Expr | Number) -> Expr:
        return (other if isinstance(other, Expr) else const(other, self.type)) < self

    def __ge__(self, other: Expr | Number) -> Expr:
        return (other if isinstance(other, Expr) else const(other, self.type)) <= self

    def eq(self, other: Expr | Number) -> Expr:
        return self._binary("eq", other)

    def __neg__(self) -> Expr:
        return make("neg", self)

    def __invert__(self) -> Expr:
        return make("not", self)


_nodes: weakref.WeakValueDictionary[object, Expr] = weakref.WeakValueDictionary()
_nodes_lock = ProcessLock()


def _node(
    op: str, kind: Type, args: tuple[Expr, ...], data: Any, bounds: tuple[Any, Any] | None = None
) -> Expr:
    if kind.is_real or bounds is None or not kind.holds(*bounds):
        bounds = kind.low, kind.high
    key = (op, kind, args, repr(data) if op == "const" else data, bounds)
    with _nodes_lock.own:
        node = _nodes.get(key)
        if node is None:
            node = Expr()
            node.op, node.type, node.args, node.data = op, kind, args, data
            node.low, node.high = bounds
            _nodes[key] = node  # only now, as a fork may come at any time
    return node


def const(value: Number, kind: Type = I32) -> Expr:
    value = kind.wrap(value)
    return _node("const", kind, (), value, (value, value))


TRUE, FALSE, ZERO = const(1, BOOL), const(0, BOOL), const(0)


def var(name: str, kind: Type, bounds: tuple[int, int] | None = None) -> Expr:
    """`bounds` is a promise about every value that the variable is given."""
    return _node("var", kind, (), name, bounds)


def extent(buffer: Buffer, axis: str) -> Expr:
    return _node(axis, I32, (), buffer, (0, MAX_EXTENT))


def read(
    buffer: Buffer, x: Expr, y: Expr, channel: int, border: str, outside: Expr | None = None
) -> Expr:
    """An empty buffer reads as `outside`, or else as zero."""
    args = (x, y) if outside is None else (x, y, outside)
    return _node("read", buffer.type, args, Access(buffer, channel, border))


def read_table(buffer: Buffer, x: Expr, y: Expr, content: tuple[tuple[Expr, ...], ...]) -> Expr:
    """A clamped read that folds once its place is known, and has the table's range until then."""
    sizes = ((x, len(content[0])), (y, len(content)))
    is_inside = all(at.low >= 0 and at.high < size for at, size in sizes)
    if is_inside and x.is_const and y.is_const:
        return content[int(y.data)][int(x.data)]
    items = [item for row in content for item in row]
    bounds = min(item.low for item in items), max(item.high for item in items)
    access = Access(buffer, 0, "inside" if is_inside else "clamp", content)
    return _node("read", buffer.type, (x, y), access, bounds)


def inside(buffer: Buffer, x: Expr, y: Expr) -> Expr:
    return _node("inside", BOOL, (x, y), buffer)


def assume(value: Expr, low: int, high: int) -> Expr:
    """The value, with a promise about its range."""
    return _node("assume", value.type, (value,), (low, high), (low, high))


def opaque(op: str, kind: Type, args: tuple[Expr, ...], data: Any, like: Expr) -> Expr:
    """A node that a pass and its emitter agree on, with the range of `like`."""
    return _node(op, kind, args, data, (like.low, like.high))


def with_bounds(node: Expr, low: int, high: int) -> Expr:
    """A read, with a promise about its range."""
    return _node(node.op, node.type, node.args, node.data, (low, high))


def select(condition: Expr, yes: Expr, no: Expr) -> Expr:
    if condition.is_const or yes is no:
        return no if condition.equals(0) else yes
    if condition.op == "not":
        return select(condition.args[0], no, yes)
    if yes.type is BOOL:  # as && and || are written, so that `a = a || b` is seen to be an or
        if yes is TRUE or yes is condition:
            return condition | no
        if no is FALSE or no is condition:
            return condition & yes
        if yes is FALSE or no is TRUE:
            return ~condition & no if yes is FALSE else ~condition | yes
    bounds = min(yes.low, no.low), max(yes.high, no.high)
    return _node("select", yes.type, (condition, yes, no), None, bounds)


def convert(op: str, kind: Type, value: Expr) -> Expr:
    """`op` is cast, sat, bits, or truncate (of a real that is promised to fit)."""
    if value.type is kind:
        return value
    if value.is_const:
        return const(evaluate(op, kind, [value.data]), kind)
    if _is_choice(value) and not kind.is_real:
        return select(value.args[0], *(convert(op, kind, arm) for arm in value.args[1:]))
    if kind is BOOL:
        return make("ne", value, const(0, value.type))
    if op == "bits" or value.type.is_real or kind.is_real:
        return _node("cast" if op == "sat" and kind.is_real else op, kind, (value,), None)
    if value.op == "cast" and is_exact(value):
        return convert(op, kind, value.args[0])
    if op == "cast" or kind.holds(value.low, value.high):
        return _node("cast", kind, (value,), None, (value.low, value.high))
    low, high = (min(max(bound, kind.low), kind.high) for bound in (value.low, value.high))
    return _node("sat", kind, (value,), None, (low, high))


def cast(kind: Type, value: Expr) -> Expr:
    return convert("cast", kind, value)


def is_exact(conversion: Expr) -> bool:
    (source,) = conversion.args
    return not source.type.is_real and conversion.type.holds(source.low, source.high)


def make(op: str, *args: Expr) -> Expr:
    """An operation on operands of one type."""
    a, b = args[0], args[-1]
    assert a.type is b.type, f"{op} of {a.type} and {b.type}"
    kind = BOOL if op in COMPARISONS else a.type
    if a.is_const and b.is_const:
        return const(evaluate(op, kind, [each.data for each in args]), kind)
    if a.type.is_real:
        return _node(op, kind, args, None)
    if a.is_const and op in ("add", "mul", "and", "or", "xor", "min", "max", "eq", "ne"):
        a, b = args = b, a
    for index, each in enumerate(args):  # an operation on a choice of constants is another
        if _is_choice(each) and (len(args) == 1 or args[1 - index].is_const):
            arms = (make(op, *args[:index], arm, *args[index + 1 :]) for arm in each.args[1:])
            return select(each.args[0], *arms)
    if (simpler := _simplified(op, a, b)) is not None:
        return simpler
    node = _node(op, kind, args, None, _bounds(op, a, b))
    return const(node.low, kind) if node.low == node.high else node


def _is_choice(node: Expr) -> bool:
    return node.op == "select" and node.args[1].is_const and node.args[2].is_const


def _simplified(op: str, a: Expr, b: Expr) -> Expr | None:
    ones = a.type.wrap(-1)
    neutral = {"mul": 1, "div": 1, "and": ones} | dict.fromkeys(
        ("add", "sub", "or", "xor", "shl", "shr", "add_sat", "sub_sat"), 0
    )
    if (op in neutral and b.equals(neutral[op])) or (a is b and op in ("and", "or", "min", "max")):
        return a
    if (op == "and" and b.equals(0)) or (op == "or" and b.equals(ones)):
        return b
    if op in ("min", "max") and (a.high <= b.low or b.high <= a.low):
        return a if (a.high <= b.low) == (op == "min") else b
    if op == "abs" and a.low >= 0:
        return a
    if op == "not" and a.op == "not":
        return a.args[0]
    if a is b and op in COMPARISONS:
        return const(op in ("eq", "le"), BOOL)
    if op == "ne" and b.equals(0):
        if _is_widened_truth(a):
            return a.args[0]
        if a.op in ("and", "or", "xor") and all(map(_is_widened_truth, a.args)):  # as in `a |= b`
            return make(a.op, *(each.args[0] for each in a.args))
    return None


def _is_widened_truth(node: Expr) -> bool:
    return node.op == "cast" and node.args[0].type is BOOL


def _bounds(op: str, a: Expr, b: Expr) -> tuple[Any, Any] | None:
    """Of the exact result. If they exceed the type, the caller falls back to the type's own."""

    def corners(function: Callable[[int, int], int], others: Iterable[int]) -> tuple[int, int]:
        values = list(itertools.starmap(function, itertools.product((a.low, a.high), others)))
        return min(values), max(values)

    ends, largest = (b.low, b.high), max(-a.low, a.high)
    match op:
        case "add" | "sub" | "mul" | "min" | "max":
            functions = {"add": int.__add__, "sub": int.__sub__, "mul": int.__mul__}
            return corners(functions.get(op) or (min if op == "min" else max), ends)
        case "neg":
            return -a.high, -a.low
        case "abs":
            return max(0, a.low, -a.high), largest
        case "not" if a.type is not BOOL:
            return ~a.high, ~a.low
        case "shl" | "shr" if b.low >= 0 and b.high < a.type.bits:
            return corners(int.__lshift__ if op == "shl" else int.__rshift__, ends)
        case "shr":
            return min(a.low, 0), max(a.high, 0)
        case "div" if b.low > 0:
            return corners(lambda x, y: abs(x) // y * (-1 if x < 0 else 1), ends)
        case "div":
            return -largest if min(a.low, b.low) < 0 else 0, largest
        case "mod":
            limit = max(-b.low, b.high, 1) - 1
            return max(min(a.low, 0), -limit), min(max(a.high, 0), limit)
        case "and" if max(a.low, b.low) >= 0:
            return 0, min(each.high for each in (a, b) if each.low >= 0)
        case "and" | "or" | "xor":
            top = 1 << max(max(~each.low, each.high).bit_length() for each in (a, b))
            return -top if min(a.low, b.low) < 0 else 0, top - 1
        case "lt":
            return int(a.high < b.low), int(a.low < b.high)
        case "le":
            return int(a.high <= b.low), int(a.low <= b.high)
        case "eq" | "ne" if a.high < b.low or b.high < a.low:
            return int(op == "ne"), int(op == "ne")
    return None


def postorder(roots: Iterable[Expr], known: Container[Expr] = ()) -> Iterator[Expr]:
    """Each node once, after its operands, without entering those that are known."""
    seen: set[Expr] = set()
    parents: list[Expr] = []
    todo: list[Iterator[Expr]] = [iter(list(roots))]
    while todo:
        for node in todo[-1]:
            if node not in seen and node not in known:
                seen.add(node)
                if node.args:
                    parents.append(node)
                    todo.append(iter(node.args))
                    break
                yield node
        else:
            todo.pop()
            if parents:
                yield parents.pop()


def with_args(node: Expr, args: tuple[Expr, ...]) -> Expr:
    if args == node.args:
        return node
    if node.op == "select":
        return select(*args)
    if node.op in ("cast", "sat", "bits", "truncate"):
        return convert(node.op, node.type, *args)
    if node.op == "read" and node.data.content:
        return read_table(node.data.buffer, args[0], args[1], node.data.content)
    if node.data is not None:
        return _node(node.op, node.type, args, node.data, (node.low, node.high))
    return make(node.op, *args)


def rewrite(
    roots: Iterable[Expr], rule: Callable[[Expr], Expr], done: dict[Expr, Expr] | None = None
) -> list[Expr]:
    """Apply a rule to each node, from the leaves up."""
    roots, done = list(roots), {} if done is None else done
    for node in postorder(roots, done):
        done[node] = rule(with_args(node, tuple(map(done.__getitem__, node.args))))
    return [done[root] for root in roots]


def substitute(root: Expr, values: dict[Expr, Expr]) -> Expr:
    done: dict[Expr, Expr] = {}
    for node in postorder([root]):
        done[node] = values.get(node) or with_args(node, tuple(done[arg] for arg in node.args))
    return done[root]


Name = Expr | Buffer
"""A variable of either kind."""


def name_text(name: Name) -> str:
    return name.name if isinstance(name, Buffer) else str(name.data)


def names_in(roots: Iterable[Expr]) -> set[Name]:
    found: set[Name] = set()
    for node in postorder(roots):
        if node.op == "var":
            found.add(node)
        elif isinstance(node.data, Access | Buffer):
            found.add(node.data.buffer if isinstance(node.data, Access) else node.data)
    return found
