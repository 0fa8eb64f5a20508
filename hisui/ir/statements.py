"""Statements, and the functions that they make up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import field, replace
from enum import StrEnum, auto
from itertools import chain
from typing import Any, ClassVar

from hisui.ir.exprs import DEPTH, HEIGHT, WIDTH, ZERO, Buffer, Expr, Name, names_among, postorder
from hisui.ir.ops import Op
from hisui.ir.types import Number
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property
from vsoc.support.records import record, value_record


class Statement:
    """An immutable step of a function, which is equal only to itself."""

    __dataclass_fields__: ClassVar[dict[str, Any]]  # each kind of statement is a dataclass

    def exprs(self) -> list[Expr]:
        """Return what it evaluates itself, without the statements inside it."""
        return []

    def reads(self) -> Set[Name]:
        return self._names

    @cached_property
    def nodes(self) -> tuple[Expr, ...]:
        """All of what it evaluates itself, each node after its operands."""
        return tuple(postorder(self.exprs()))

    @cached_property
    def _names(self) -> frozenset[Name]:
        return frozenset(names_among(self.nodes))

    @cached_property
    def loads(self) -> tuple[Expr, ...]:
        """The READ nodes in what it evaluates itself."""
        return tuple(node for node in self.nodes if node.op is Op.READ)

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @cached_property
    def descendants(self) -> Body:
        """The statements inside it at any depth, each before those that it holds."""
        return tuple(walk(inner(self)))

    def writes(self) -> tuple[Name, ...]:
        return ()

    @cached_property
    def all_writes(self) -> tuple[Name, ...]:
        """What it and the statements inside it write."""
        return (*self.writes(), *written_in(parts)) if (parts := inner(self)) else self.writes()


Body = tuple[Statement, ...]


@record
class Assign(Statement):
    target: Expr
    value: Expr

    def exprs(self) -> list[Expr]:
        return [self.value]

    def writes(self) -> tuple[Name, ...]:
        return (self.target,)


@record
class Check(Statement):
    """Stops the program unless the condition holds. {0} and {1} in the message are the numbers."""

    condition: Expr
    message: str
    span: Span
    numbers: tuple[Expr, ...] = ()

    def exprs(self) -> list[Expr]:
        return [self.condition, *self.numbers]


@record
class Guard(Check):
    """Tests what the code after it assumes. If it fails, the function's next attempt is run."""

    claim: str = field(kw_only=True)
    """The assumption in words."""


@record
class Break(Statement):
    """Leaves the innermost For or Loop."""


# ---- With bodies ----


@record
class If(Statement):
    condition: Expr
    body: Body
    otherwise: Body = ()

    def exprs(self) -> list[Expr]:
        return [self.condition]


@record
class ChannelSearch(If):
    """A step in the search for the channel that an index names. It runs as any If does."""


@record
class Loop(Statement):
    """Repeats its body until a Break."""

    body: Body


@record
class For(Statement):
    """Counts from `start` to just before `stop`, which are both evaluated once."""

    index: Expr
    start: Expr
    stop: Expr
    body: Body
    span: Span | None = None

    def exprs(self) -> list[Expr]:
        return [self.start, self.stop]


@record
class Window(For):
    """A window reduction: the outermost of a nest of loops over the offsets around a unit.

    It runs as those loops do, and adds promises. Each loop is the whole body of the one before, and
    has the same bounds for all units. The innermost only joins a term to each accumulator, and no
    term depends on an accumulator.
    """

    rank: int = field(kw_only=True)
    """The number of loops in the nest."""
    updates: tuple[tuple[Expr, Op], ...] = field(kw_only=True)
    """Each accumulator, with the operation that joins its terms."""

    @property
    def loops(self) -> list[For]:
        """The nest, from the outermost loop."""
        nest: list[For] = [self]
        while len(nest) < self.rank:
            (loop,) = nest[-1].body
            assert isinstance(loop, For)
            nest.append(loop)
        return nest

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The iterations of each loop from the innermost, if all are constant."""
        counts = [each.stop - each.start for each in reversed(self.loops)]
        is_known = all(each.is_const for each in counts)
        return tuple(max(each.value, 0) for each in counts) if is_known else None


class Order(StrEnum):
    """The order that a stage's units need: none, or the direction of a scan."""

    ANY = auto()
    DOWN = auto()
    UP = auto()
    RIGHT = auto()
    LEFT = auto()
    FORWARD = auto()
    BACKWARD = auto()

    @property
    def axis(self) -> int | None:
        """The axis along which a scan goes."""
        if self is Order.ANY:
            return None
        if self in (Order.FORWARD, Order.BACKWARD):
            return DEPTH
        return HEIGHT if self in (Order.DOWN, Order.UP) else WIDTH


@record
class Stage(Statement):
    """Runs its body for each point of a box, with x varying fastest. Each run is a *unit*.

    `order` is a promise about the images that the body stores to. With ANY, no unit touches a
    pixel that another stores. In a scan that holds between the lines along its axis. LEFT, UP and
    BACKWARD go from that axis's stop to its start. Nothing is promised about `arrays`.
    """

    coordinates: tuple[Expr, ...]
    bounds: tuple[Expr, ...]
    """The start and the stop along each axis in turn: x0, x1, y0, y1, and so on."""
    body: Body
    order: Order = Order.ANY
    arrays: frozenset[Buffer] = frozenset()
    span: Span | None = None
    carried: frozenset[Name] = frozenset()
    """Set by the liveness pass: what it writes that outlasts a unit."""
    merged: tuple[Span, ...] = ()
    """The other blocks that have become part of it."""
    over_tiles: bool = False
    """Whether x and y count tiles. It matters only to messages."""

    @property
    def x(self) -> Expr:
        return self.coordinates[0]

    @property
    def y(self) -> Expr:
        return self.coordinates[1]

    @property
    def starts(self) -> tuple[Expr, ...]:
        return self.bounds[::2]

    @property
    def stops(self) -> tuple[Expr, ...]:
        return self.bounds[1::2]

    @property
    def backward_axis(self) -> int | None:
        """The axis along which it goes from the stop to the start, if there is one."""
        return self.order.axis if self.order in (Order.LEFT, Order.UP, Order.BACKWARD) else None

    @property
    def spans(self) -> tuple[Span, ...]:
        """The blocks that it is made of."""
        return (*self.merged, self.span) if self.span else self.merged

    @property
    def lines(self) -> list[int]:
        """The source lines of the blocks that it is made of."""
        return sorted({each.line for each in self.spans})

    def exprs(self) -> list[Expr]:
        return list(self.bounds)


class GroupAxis(StrEnum):
    """How the stages of a Group are interleaved."""

    ROWS = auto()
    """Each makes rows as the next ones ask for them."""
    TILES = auto()
    """All make one tile before any makes the next."""
    X = auto()
    Y = auto()
    Z = auto()
    """All work along that axis only, and so can run on a few lines at a time."""


@record
class Group(Statement):
    """Stages that run interleaved, with the same result as in order.

    The buffers that the body itself allocates are read nowhere else, so they need never exist
    whole.
    """

    body: Body
    axis: GroupAxis

    @property
    def own(self) -> list[Buffer]:
        return [each.buffer for each in self.body if isinstance(each, Allocate)]

    @property
    def stages(self) -> list[Stage]:
        return [each for each in self.body if isinstance(each, Stage)]


# ---- On buffers. They are values, which may share memory until one is written. ----


@record
class Defines(Statement):
    """A statement that gives a buffer a new value, without reading its old one."""

    buffer: Buffer

    def writes(self) -> tuple[Name, ...]:
        return (self.buffer,)


@record
class Allocate(Defines):
    """Gives a buffer new memory."""

    sizes: tuple[Expr, ...]
    zero: bool
    """Without it, each pixel is stored before it is read."""
    output: int | None = None
    """Set by a pass: the result that this memory becomes."""

    @property
    def width(self) -> Expr:
        return self.sizes[WIDTH]

    @property
    def height(self) -> Expr:
        return self.sizes[HEIGHT]

    def exprs(self) -> list[Expr]:
        return list(self.sizes)


@record
class Table(Defines):
    """Makes a buffer an array of constants."""

    rows: tuple[tuple[Number, ...], ...]


@record
class Share(Defines):
    """Gives a buffer the value of another, and lets the two share their memory."""

    source: Buffer

    def reads(self) -> set[Name]:
        return {self.source}


@record
class Changes(Statement):
    """A statement that changes a buffer where it lies."""

    buffer: Buffer

    def reads(self) -> Set[Name]:
        return self._names | {self.buffer}

    def writes(self) -> tuple[Name, ...]:
        return (self.buffer,)


@record
class Unshare(Changes):
    """Gives a buffer memory of its own, as it must have before a store."""


@record
class Store(Changes):
    """Sets all channels of a pixel. A store outside the buffer is dropped."""

    indices: tuple[Expr, ...]
    values: tuple[Expr, ...]
    is_inside: bool = False
    """A promise that the pixel exists."""

    @property
    def x(self) -> Expr:
        return self.indices[0]

    @property
    def y(self) -> Expr:
        return self.indices[1]

    def exprs(self) -> list[Expr]:
        return [*self.indices, *self.values]


@record
class Scatter(Store):
    """Joins the values to those that the pixel has, as `counts[v] += 1` does.

    The operation is commutative, so units may scatter integers in any order. Reals are only added,
    and in the order of the units.
    """

    op: Op = field(kw_only=True)
    may_be_large: bool = field(default=False, kw_only=True)
    """Whether the buffer may have more pixels than threads should each keep a copy of."""


@record
class Append(Changes):
    """Adds a last row to an array."""

    values: tuple[Expr, ...]

    def exprs(self) -> list[Expr]:
        return list(self.values)


@record
class Release(Statement):
    """Says that a buffer is not read again, so that its memory may be freed."""

    buffer: Buffer


@record
class TreeSum(Statement):
    """Sums a real buffer: each row, and then the sums of all its rows, in a tree of 16 lanes."""

    target: Expr
    terms: Buffer

    def reads(self) -> set[Name]:
        return {self.terms}

    def writes(self) -> tuple[Name, ...]:
        return (self.target,)


@record
class Yield(Statement):
    """Hands the buffer to the host, as the next item of one of the function's streams."""

    stream: int
    item: Buffer

    def reads(self) -> set[Name]:
        return {self.item}


@value_record
class Function:
    name: str
    inputs: tuple[Name, ...]
    outputs: tuple[Name, ...]
    body: Body
    attempt: int = 0
    """How many versions that assumed more about run-time values come before this one."""


def whole(sizes: Iterable[Expr]) -> tuple[Expr, ...]:
    """Return the bounds of a stage over all of an image of these sizes."""
    return tuple(edge for size in sizes for edge in (ZERO, size))


def copy(target: Name, source: Name) -> Statement:
    if isinstance(target, Buffer) and isinstance(source, Buffer):
        return Share(target, source)
    assert isinstance(target, Expr) and isinstance(source, Expr)
    return Assign(target, source)


def inner(statement: Statement) -> Body:
    """Return the statements directly inside one, of both arms if it is an If."""
    return (*getattr(statement, "body", ()), *getattr(statement, "otherwise", ()))


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    """Yield the statements of a body at any depth, each before those that it holds."""
    for statement in body:
        yield statement
        yield from statement.descendants


def nodes_in(body: Iterable[Statement]) -> Iterator[Expr]:
    return iter(dict.fromkeys(chain.from_iterable([each.nodes for each in walk(body)])))


def counters_of(statement: Statement) -> tuple[Expr, ...]:
    """Return a loop's index or a stage's coordinates, and nothing for any other statement."""
    if isinstance(statement, Stage):
        return statement.coordinates
    return (statement.index,) if isinstance(statement, For) else ()


def counters_in(body: Iterable[Statement]) -> list[Expr]:
    """Return the indices of a body's loops and the coordinates of its stages, at any depth."""
    return [counter for each in walk(body) for counter in counters_of(each)]


def changing_in(stage: Stage) -> set[Name]:
    """Return the variables that change while a stage runs."""
    return {*counters_in([stage]), *written_in(stage.body)}


def written_in(body: Iterable[Statement]) -> list[Name]:
    return list(dict.fromkeys(chain.from_iterable([each.all_writes for each in body])))


def read_in(body: Iterable[Statement]) -> set[Name]:
    return set().union(*(each.reads() for each in walk(body)))


def with_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """Return a statement with each of its bodies changed."""
    parts: dict[str, Any] = {
        name: change(getattr(statement, name))
        for name in ("body", "otherwise")
        if hasattr(statement, name)
    }
    return replace(statement, **parts) if parts else statement


def transform(body: Iterable[Statement], rule: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replace each statement, innermost first, with what the rule gives for it."""
    result: list[Statement] = []
    for statement in body:
        result += rule(with_bodies(statement, lambda part: transform(part, rule)))
    return tuple(result)
