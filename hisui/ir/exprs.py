"""Expressions: immutable, free of effects, and unique, so that equal ones are the same object.

Each integer node knows an interval that holds its value. `make` folds what constants and intervals
decide. Expressions can be thousands deep, so nothing here recurses over them.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeGuard

from hisui.ir.arithmetic import evaluate
from hisui.ir.ops import COMPARISONS, CONVERSIONS, IDEMPOTENT, Border, Guard, Op
from hisui.ir.types import BOOL, I32, Number, Type
from vsoc.support.forks import ProcessLock

MAX_EXTENT = 1 << 30
MAX_CHANNELS = 256
FEW_CHANNELS = 4
"""Up to this many have names, and vector code can take them apart."""
WIDTH, HEIGHT, DEPTH = 0, 1, 2
"""The axes. Indices, coordinates and extents are all in this order."""
AXES = "xyz"


@dataclass(frozen=True)
class Buffer:
    """A variable that holds an image. An array is one with a single channel."""

    name: str
    type: Type
    channels: int = 1
    rank: int = 2
    """The number of its axes, without the channels."""

    def __hash__(self) -> int:
        return hash(self.name)  # the passes hash buffers all the time

    def __str__(self) -> str:
        return self.name

    @property
    def pixel_bytes(self) -> int:
        return self.type.bytes * self.channels


class Access(NamedTuple):
    """All that identifies a read, apart from its operands."""

    buffer: Buffer
    channel: int
    border: Border
    content: tuple[tuple[Expr, ...], ...] | None = None
    inside_axes: tuple[int, ...] = ()
    """The axes along which the index is promised to need no border rule."""
    gathered: tuple[tuple[int, ...], ...] = ()
    """For each index of a Gather, the unit's axes along which it jumps. It is empty otherwise."""


class Expr:
    """A node of an expression. A field that its operation does not have raises AttributeError."""

    __slots__ = (
        *("__weakref__", "op", "type", "args", "low", "high", "data", "is_const"),
        *("value", "name", "buffer", "axis", "channel", "border", "content"),
    )
    op: Op
    type: Type
    args: tuple[Expr, ...]
    is_const: bool
    low: Any
    high: Any
    """The interval that holds its value."""
    data: Hashable
    """The fields below as one key, or what a pass has attached with `opaque`."""

    value: Any
    """A CONST's number, which is a float if its type is real and otherwise an int."""
    name: str
    """A VAR's name."""
    buffer: Buffer
    """What a READ, an INSIDE or an EXTENT is about."""
    axis: int
    """The axis that an EXTENT measures."""
    channel: int
    """The channel that a READ takes."""
    border: Border
    """A READ's rule beyond its buffer."""
    content: tuple[tuple[Expr, ...], ...] | None
    """For a READ, the rows of a buffer that is known to hold constants."""

    @property
    def access(self) -> Access:
        assert isinstance(self.data, Access)
        return self.data

    @property
    def indices(self) -> tuple[Expr, ...]:
        """Where a READ or an INSIDE looks."""
        return self.args[: self.buffer.rank]

    @property
    def outside(self) -> tuple[Expr, ...]:
        """The value beyond the image of a READ whose border is constant; empty for any other."""
        return self.args[self.buffer.rank :]

    @property
    def condition(self) -> Expr:
        """What a SELECT tests."""
        assert self.op is Op.SELECT
        return self.args[0]

    @property
    def arms(self) -> tuple[Expr, ...]:
        """A SELECT's value if the condition holds, and its value otherwise."""
        assert self.op is Op.SELECT
        return self.args[1:]

    @property
    def guards(self) -> Guard:
        return self.data if isinstance(self.data, Guard) else Guard.NONE

    def equals(self, number: Number) -> bool:
        return self.op is Op.CONST and self.value == number

    def _binary(self, op: Op, other: Expr | Number) -> Expr:
        return make(op, self, other if isinstance(other, Expr) else const(other, self.type))

    def __add__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.ADD, other)

    def __sub__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.SUB, other)

    def __mul__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.MUL, other)

    def __truediv__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.DIV, other)

    def __and__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.AND, other)

    def __or__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.OR, other)

    def __lshift__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.SHL, other)

    def __rshift__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.SHR, other)

    def __lt__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.LT, other)

    def __le__(self, other: Expr | Number) -> Expr:
        return self._binary(Op.LE, other)

    def __gt__(self, other: Expr | Number) -> Expr:
        # Not by `<`, which Python would hand back to this method of a subclass.
        return make(Op.LT, other if isinstance(other, Expr) else const(other, self.type), self)

    def __ge__(self, other: Expr | Number) -> Expr:
        return make(Op.LE, other if isinstance(other, Expr) else const(other, self.type), self)

    def eq(self, other: Expr | Number) -> Expr:
        return self._binary(Op.EQ, other)

    def __neg__(self) -> Expr:
        return make(Op.NEG, self)

    def __invert__(self) -> Expr:
        return make(Op.NOT, self)


class Address(NamedTuple):
    """The pixel that a read lands on. All of its channels share the indices and their clamps."""

    buffer: Buffer
    indices: tuple[Expr, ...]
    border: Border


class Gather(Expr):
    """A READ with an index that differs from unit to unit, and that no footprint bounds.

    It gives what any READ does. analysis/gathers.py makes it. A rewrite of its operands keeps it a
    Gather, which promises nothing, until that analysis is asked again.
    """

    __slots__ = ()

    @property
    def address(self) -> Address:
        return Address(self.buffer, self.indices, self.border)

    @property
    def axes(self) -> tuple[int, ...]:
        """The buffer's axes whose indices are gathered."""
        return tuple(axis for axis, along in enumerate(self.access.gathered) if along)

    def jumps_along(self, axis: int) -> bool:
        """Whether the units along this axis of the stage may read at unrelated places."""
        return any(axis in along for along in self.access.gathered)


_nodes: weakref.WeakValueDictionary[object, Expr] = weakref.WeakValueDictionary()
_nodes_lock = ProcessLock()


def _node(
    op: Op,
    kind: Type,
    args: tuple[Expr, ...],
    data: Hashable,
    bounds: tuple[Any, Any] | None = None,
) -> Expr:
    """Return the one node with these parts. Bounds that exceed the type give way to its own."""
    if kind.is_real or bounds is None or not kind.holds(*bounds):
        bounds = kind.low, kind.high
    key = (op, kind, args, repr(data) if op == Op.CONST else data, bounds)
    if (node := _nodes.get(key)) is not None:
        return node
    with _nodes_lock.own:
        node = _nodes.get(key)
        if node is None:
            node = Gather() if isinstance(data, Access) and data.gathered else Expr()
            node.op, node.type, node.args, node.data = op, kind, args, data
            node.low, node.high = bounds
            node.is_const = op is Op.CONST
            _set_fields(node, data)
            _nodes[key] = node  # only now, as a fork may come at any time
    return node


def _set_fields(node: Expr, data: Any) -> None:
    """Spread a new node's key over the typed fields of its operation."""
    match node.op:
        case Op.CONST:
            node.value = data
        case Op.VAR:
            node.name = data
        case Op.READ:
            node.buffer, node.channel, node.border, node.content, *_ = data
        case Op.INSIDE:
            node.buffer = data
        case Op.EXTENT:
            node.buffer, node.axis = data


def const(value: Number, kind: Type = I32) -> Expr:
    value = kind.wrap(value)
    return _node(Op.CONST, kind, (), value, (value, value))


TRUE, FALSE, ZERO = const(1, BOOL), const(0, BOOL), const(0)


def var(name: str, kind: Type, bounds: tuple[int, int] | None = None) -> Expr:
    """Return a variable. `bounds` is a promise about every value that it is given."""
    return _node(Op.VAR, kind, (), name, bounds)


def extent(buffer: Buffer, axis: int) -> Expr:
    return _node(Op.EXTENT, I32, (), (buffer, axis), (0, MAX_EXTENT))


def extents(buffer: Buffer) -> tuple[Expr, ...]:
    return tuple(extent(buffer, axis) for axis in range(buffer.rank))


def extent_name(axis: int) -> str:
    return {0: "width", 1: "height", 2: "depth"}.get(axis, f"extent{axis}")


def read(
    buffer: Buffer,
    indices: Sequence[Expr],
    channel: int,
    border: Border,
    outside: Expr | None = None,
) -> Expr:
    """Return one channel of a pixel. An empty buffer reads as `outside`, or else as zero."""
    args = tuple(indices) if outside is None else (*indices, outside)
    return _node(Op.READ, buffer.type, args, Access(buffer, channel, border))


def read_table(buffer: Buffer, x: Expr, y: Expr, content: tuple[tuple[Expr, ...], ...]) -> Expr:
    """Return a clamped read with the table's range, which folds once its indices are known."""
    sizes = ((x, len(content[0])), (y, len(content)))
    is_inside = all(at.low >= 0 and at.high < size for at, size in sizes)
    if is_inside and x.is_const and y.is_const:
        return content[int(y.value)][int(x.value)]
    items = [item for row in content for item in row]
    bounds = min(item.low for item in items), max(item.high for item in items)
    access = Access(buffer, 0, Border.INSIDE if is_inside else Border.CLAMP, content)
    return _node(Op.READ, buffer.type, (x, y), access, bounds)


def inside(buffer: Buffer, indices: Sequence[Expr]) -> Expr:
    return _node(Op.INSIDE, BOOL, tuple(indices), buffer)


def assume(value: Expr, low: int, high: int) -> Expr:
    """Return the value with a promise about its range."""
    return _node(Op.ASSUME, value.type, (value,), (low, high), (low, high))


def opaque(op: Op, kind: Type, args: tuple[Expr, ...], data: Hashable, like: Expr) -> Expr:
    """Return a node that is not folded, with the range of `like`."""
    return _node(op, kind, args, data, (like.low, like.high))


def with_bounds(node: Expr, low: int, high: int) -> Expr:
    """Return a read with a promise about its range."""
    return _node(node.op, node.type, node.args, node.data, (low, high))


def with_buffer(node: Expr, buffer: Buffer) -> Expr:
    """Return a READ, an INSIDE or an EXTENT as it is, but about another buffer."""
    if node.op is Op.EXTENT:
        return extent(buffer, node.axis)
    if node.op is Op.INSIDE:
        return inside(buffer, node.args)
    access = node.access._replace(buffer=buffer)
    return opaque(Op.READ, node.type, node.args, access, node)


def with_channel(node: Expr, channel: int) -> Expr:
    """Return the read of another channel of the same pixel, with the same range."""
    access = node.access._replace(channel=channel)
    return opaque(Op.READ, node.type, node.args, access, node)


def with_gathered(node: Expr, gathered: tuple[tuple[int, ...], ...]) -> Expr:
    """Return a read as a Gather whose indices jump along these axes, or else as a plain read."""
    if gathered == node.access.gathered:
        return node
    return opaque(Op.READ, node.type, node.args, node.access._replace(gathered=gathered), node)


def without_border(node: Expr) -> Expr:
    """Return a read with the promise that it lies inside its buffer."""
    access = node.access._replace(border=Border.INSIDE)
    return opaque(Op.READ, node.type, node.indices, access, node)


def without_border_along(node: Expr, axes: tuple[int, ...]) -> Expr:
    """Return a read with the promise that it lies inside its buffer along some of its axes."""
    return opaque(Op.READ, node.type, node.args, node.access._replace(inside_axes=axes), node)


def select(condition: Expr, yes: Expr, no: Expr) -> Expr:
    """Return `yes` where the condition holds, and otherwise `no`."""
    if condition.is_const or yes is no:
        return no if condition.equals(0) else yes
    if condition.op == Op.NOT:
        return select(condition.args[0], no, yes)
    if yes.type is BOOL:  # as && and || are written, so that `a = a || b` is seen to be an or
        if yes is TRUE or yes is condition:
            return condition | no
        if no is FALSE or no is condition:
            return condition & yes
        if yes is FALSE or no is TRUE:
            return ~condition & no if yes is FALSE else ~condition | yes
    bounds = min(yes.low, no.low), max(yes.high, no.high)
    return _node(Op.SELECT, yes.type, (condition, yes, no), None, bounds)


def convert(op: Op, kind: Type, value: Expr) -> Expr:
    """Return the value in another type. `op` is one of the CONVERSIONS."""
    if value.type is kind:
        return value
    if value.is_const:
        return const(evaluate(op, kind, [value.value]), kind)
    if _is_choice(value) and not kind.is_real:
        return select(value.condition, *(convert(op, kind, arm) for arm in value.arms))
    if kind is BOOL:
        return make(Op.NE, value, const(0, value.type))
    if op == Op.BITS or value.type.is_real or kind.is_real:
        return _node(Op.CAST if op == Op.SAT and kind.is_real else op, kind, (value,), None)
    if value.op == Op.CAST and is_exact(value):
        return convert(op, kind, value.args[0])
    if op == Op.CAST or kind.holds(value.low, value.high):
        return _node(Op.CAST, kind, (value,), None, (value.low, value.high))
    low, high = (min(max(bound, kind.low), kind.high) for bound in (value.low, value.high))
    return _node(Op.SAT, kind, (value,), None, (low, high))


def cast(kind: Type, value: Expr) -> Expr:
    return convert(Op.CAST, kind, value)


def is_exact(conversion: Expr) -> bool:
    """Return whether a conversion keeps every value that its integer operand may have."""
    (source,) = conversion.args
    return not source.type.is_real and conversion.type.holds(source.low, source.high)


def make(op: Op, *args: Expr) -> Expr:
    """Return an operation on operands of one type, folded as far as their ranges allow."""
    a, b = args[0], args[-1]
    assert a.type is b.type, f"{op} of {a.type} and {b.type}"
    kind = BOOL if op in COMPARISONS else a.type
    if a.is_const and all(each.is_const for each in args):
        return const(evaluate(op, kind, [each.value for each in args]), kind)
    if a.type.is_real:
        return _node(op, kind, args, None)
    if a.is_const and op in (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX, Op.EQ, Op.NE):
        a, b = args = b, a
    for index, each in enumerate(args):  # an operation on a choice of constants is another
        if _is_choice(each) and (len(args) == 1 or args[1 - index].is_const):
            arms = (make(op, *args[:index], arm, *args[index + 1 :]) for arm in each.arms)
            return select(each.condition, *arms)
    if (simpler := _simplified(op, a, b)) is not None:
        return simpler
    node = _node(op, kind, args, None, operation_bounds(op, a, b))
    return const(node.low, kind) if node.low == node.high else node


def _is_choice(node: Expr) -> bool:
    """Return whether a node selects between two constants."""
    return node.op == Op.SELECT and all(arm.is_const for arm in node.arms)


_NEUTRAL = {Op.MUL: 1, Op.DIV: 1} | dict.fromkeys(
    (Op.ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.SHR, Op.ADD_SAT, Op.SUB_SAT), 0
)
"""The right operand that leaves the left one as it is."""
_MONOTONIC: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: int.__add__,
    Op.SUB: int.__sub__,
    Op.MUL: int.__mul__,
    Op.MIN: min,
    Op.MAX: max,
}
"""The operations whose extremes lie at the ends of their operands' intervals."""


def _simplified(op: Op, a: Expr, b: Expr) -> Expr | None:
    """Apply the laws of neutral and absorbing elements, and those that the ranges decide."""
    ones = a.type.wrap(-1)
    neutral = ones if op == Op.AND else _NEUTRAL.get(op)
    if (neutral is not None and b.equals(neutral)) or (a is b and op in IDEMPOTENT):
        return a
    if (op == Op.AND and b.equals(0)) or (op == Op.OR and b.equals(ones)):
        return b
    if op in (Op.MIN, Op.MAX) and (a.high <= b.low or b.high <= a.low):
        return a if (a.high <= b.low) == (op == Op.MIN) else b
    if op == Op.ABS and a.low >= 0:
        return a
    if op == Op.NOT and a.op == Op.NOT:
        return a.args[0]
    if a is b and op in COMPARISONS:
        return const(op in (Op.EQ, Op.LE), BOOL)
    if op == Op.NE and b.equals(0):
        if _is_widened_truth(a):
            return a.args[0]
        if a.op in (Op.AND, Op.OR, Op.XOR) and all(
            map(_is_widened_truth, a.args)
        ):  # as in `a |= b`
            return make(a.op, *(each.args[0] for each in a.args))
    return None


def _is_widened_truth(node: Expr) -> bool:
    return node.op == Op.CAST and node.args[0].type is BOOL


class Bounded(Protocol):
    """A number of some type, with an interval that holds it."""

    @property
    def type(self) -> Type: ...
    @property
    def low(self) -> Any: ...
    @property
    def high(self) -> Any: ...


def operation_bounds(op: Op, a: Bounded, b: Bounded) -> tuple[Any, Any] | None:
    """Return the bounds of the exact result, which may exceed its type."""

    def corners(function: Callable[[int, int], int], others: Iterable[int]) -> tuple[int, int]:
        values = list(itertools.starmap(function, itertools.product((a.low, a.high), others)))
        return min(values), max(values)

    ends, largest = (b.low, b.high), max(-a.low, a.high)
    match op:
        case _ if op in _MONOTONIC:
            return corners(_MONOTONIC[op], ends)
        case Op.NEG:
            return -a.high, -a.low
        case Op.ABS:
            return max(0, a.low, -a.high), largest
        case Op.NOT if a.type is not BOOL:
            return ~a.high, ~a.low
        case Op.SHL | Op.SHR if b.low >= 0 and b.high < a.type.bits:
            return corners(int.__lshift__ if op == Op.SHL else int.__rshift__, ends)
        case Op.SHR:
            return min(a.low, 0), max(a.high, 0)
        case Op.DIV if b.low > 0:
            return corners(lambda x, y: abs(x) // y * (-1 if x < 0 else 1), ends)
        case Op.DIV:
            return -largest if min(a.low, b.low) < 0 else 0, largest
        case Op.MOD:
            limit = max(-b.low, b.high, 1) - 1
            return max(min(a.low, 0), -limit), min(max(a.high, 0), limit)
        case Op.AND if max(a.low, b.low) >= 0:
            return 0, min(each.high for each in (a, b) if each.low >= 0)
        case Op.AND | Op.OR | Op.XOR:
            top = 1 << max(max(~each.low, each.high).bit_length() for each in (a, b))
            return -top if min(a.low, b.low) < 0 else 0, top - 1
        case Op.LT:
            return int(a.high < b.low), int(a.low < b.high)
        case Op.LE:
            return int(a.high <= b.low), int(a.low <= b.high)
        case Op.EQ | Op.NE if a.high < b.low or b.high < a.low:
            return int(op == Op.NE), int(op == Op.NE)
    return None


def postorder(roots: Iterable[Expr], known: Container[Expr] = ()) -> Iterator[Expr]:
    """Yield each node once, after its operands, without entering those that are known."""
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
    """Return the same operation on other operands, folded again."""
    if args == node.args:
        return node
    if node.op == Op.SELECT:
        return select(*args)
    if node.op in CONVERSIONS:
        return convert(node.op, node.type, *args)
    if node.op == Op.READ and node.content:
        found = read_table(node.buffer, args[0], args[1], node.content)
        return found if found.is_const else with_gathered(found, node.access.gathered)
    if node.data is not None:
        return _node(node.op, node.type, args, node.data, (node.low, node.high))
    return make(node.op, *args)


def rewrite(
    roots: Iterable[Expr], rule: Callable[[Expr], Expr], done: dict[Expr, Expr] | None = None
) -> list[Expr]:
    """Apply a rule to each node, from the leaves up."""
    roots, done = list(roots), {} if done is None else done
    for node in postorder(roots, done):
        args = node.args and tuple(map(done.__getitem__, node.args))
        done[node] = rule(node if args == node.args else with_args(node, args))
    return [done[root] for root in roots]


def substitute(root: Expr, values: dict[Expr, Expr]) -> Expr:
    """Replace these nodes, all at once: what is put in is not searched again."""
    done: dict[Expr, Expr] = {}
    for node in postorder([root]):
        done[node] = values.get(node) or with_args(node, tuple(done[arg] for arg in node.args))
    return done[root]


Name = Expr | Buffer
"""A variable of either kind."""


def is_volume(name: Name) -> TypeGuard[Buffer]:
    return isinstance(name, Buffer) and name.rank > DEPTH


def name_text(name: Name) -> str:
    return name.name


ABOUT_A_BUFFER = frozenset([Op.READ, Op.INSIDE, Op.EXTENT])
"""The operations that have the field `buffer`."""


def names_in(roots: Iterable[Expr]) -> set[Name]:
    """Return the variables and the buffers that some expressions mention."""
    return names_among(postorder(roots))


def names_among(nodes: Iterable[Expr]) -> set[Name]:
    """Return those that these nodes mention themselves, without their operands."""
    found: set[Name] = set()
    for node in nodes:
        if node.op is Op.VAR:
            found.add(node)
        elif node.op in ABOUT_A_BUFFER:
            found.add(node.buffer)
    return found
