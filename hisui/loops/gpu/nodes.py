"""The nodes of the loop IR that a GPU needs: kernels, local memory, barriers and atomics."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, make, var, with_bounds
from hisui.ir.ops import Guard, Op
from hisui.ir.types import BOOL, I32, I64
from hisui.loops.guards import guarded
from hisui.loops.nodes import Node, Symbol
from vsoc.support.records import record

# ---- What every kernel provides ----

_LAUNCH_SIZE = (0, 1 << 40)
LOCAL_ID = var("local_id", I32, (0, 1 << 16))
"""The item's number within its work-group."""
GROUP_ID = var("group_id", I64, _LAUNCH_SIZE)
GLOBAL_ID = var("global_id", I64, _LAUNCH_SIZE)
"""The item's number within the launch."""
GLOBAL_SIZE = var("global_size", I64, _LAUNCH_SIZE)

# ---- The parameters that stand for each `Control` of the schedule ----

WORK = var("work", I64, (0, 1 << 62))
PARTS = var("parts", I32, (0, 1 << 30))
PARTIALS, EFFECTS = Symbol("partials"), Symbol("effects")
FAILED, TABLES = Symbol("failed"), Symbol("tables")
HAS_FAILED = var("has_failed", BOOL)
"""What FAILED holds at the moment."""

ITEM = var("item", I32, (LOCAL_ID.low, LOCAL_ID.high))
"""LOCAL_ID, or plainly 0 if the work-group has one item."""


def exact(result: Expr) -> Expr:
    """Return an operation on the variables of a kernel's loops, with the promise that it fits.

    It would otherwise get a guard that makes it wrap, which hides from a compiler how it moves.
    """
    kind = result.type
    may_wrap = result.args and (result.low, result.high) == (kind.low, kind.high)
    return with_bounds(result, result.low + 1, result.high) if may_wrap else result


# ---- The program ----


@record
class DefineTable(Node):
    """Defines a buffer of constants."""

    defining = ("buffer",)
    buffer: Buffer
    rows: tuple[tuple[Expr, ...], ...]
    offset: int | None = None
    """Its first byte in TABLES, or None if it is in constant memory."""


@record
class Kernel(Node):
    """What each item of a launch runs. Of the names outside, it sees only the tables."""

    defining = ("parameters",)
    describing = ("written", "state")
    name: str
    title: str
    items: int
    parameters: tuple[Name | Symbol, ...]
    written: tuple[Name, ...]
    state: tuple[Expr, ...]
    """The variables that StoreState and LoadState move as one record."""
    body: s.Body

    def provides(self) -> Sequence[Name]:
        ids = (LOCAL_ID, GROUP_ID, GLOBAL_ID, GLOBAL_SIZE)
        return (*ids, HAS_FAILED) if FAILED in self.parameters else ids


# ---- Spans of coordinates ----


class Span(NamedTuple):
    """Two variables for the coordinates from `begin` to just before `end`."""

    begin: Expr
    end: Expr

    @classmethod
    def called(cls, name: str) -> Span:
        return cls(var(f"{name}.begin", I32), var(f"{name}.end", I32))

    def __str__(self) -> str:
        return self.begin.name.removesuffix(".begin")


@record
class DefineSpan(Node):
    defining = ("span",)
    span: Span
    begin: Expr
    end: Expr


@record
class NthTile(Node):
    """Defines one of the parts of `size` coordinates that cover the whole."""

    defining = ("span",)
    span: Span
    whole: Span
    index: Expr
    size: int


@record
class Needed(Node):
    """Defines the part of an image that a reader's span needs, given the footprint of its reads."""

    defining = ("span",)
    span: Span
    reader: Span
    scale: Fraction
    low: int
    high: int
    size: Expr


@record
class CopySpan(Node):
    """Defines a span that Narrow and Align may change."""

    defining = ("span",)
    span: Span
    source: Span


@record
class Narrow(Node):
    """Keeps the coordinates c for which floor(c * scale) + low .. high lies within the size."""

    span: Span
    scale: Fraction
    low: Expr
    high: Expr
    size: Expr


@record
class Align(Node):
    """Keeps the whole periods of a span."""

    span: Span
    period: int


@record
class StartOfShare(Node):
    """Defines where one of `count` even shares of a total begins."""

    defining = ("target",)
    target: Expr
    total: Expr
    index: Expr
    count: Expr


# ---- Control ----


@record
class ForEachTile(Node):
    """A loop up to `count`, whose iterations the work-groups take in turn."""

    defining = ("index",)
    index: Expr
    count: Expr
    body: s.Body


class Advice(Enum):
    UNROLL = auto()
    """Repeat the body for all iterations."""
    KEEP_ROLLED = auto()
    """Neither unroll nor vectorise, since the loop is not worth the compiler's time."""
    VECTORISE = auto()


@record
class Hint(Node):
    """Advises the device's compiler about the loop that is its whole body."""

    advice: Advice
    body: s.Body
    lanes: int | None = None


@record
class MayGiveUp(Node):
    """The body of a unit that may fail, or run for too long."""

    body: s.Body


@record
class GiveUp(Node):
    """Sets the flag and leaves the MayGiveUp around it. The host then runs the call again."""

    flag: Symbol


@record
class Barrier(Node):
    """Waits until all items of the work-group have come here, and have written local memory."""


# ---- Memory ----


@record
class PrivateArray(Node):
    """Defines an array of which each unit has its own."""

    defining = ("buffer",)
    buffer: Buffer
    size: tuple[int, ...]


@record
class LocalArray(Node):
    """Defines an array with one axis, which the items of a work-group share."""

    defining = ("buffer",)
    buffer: Buffer
    length: int


@record
class DefineSize(Node):
    """Defines an image that has a size, but no pixels until BindTile."""

    defining = ("buffer",)
    buffer: Buffer
    sizes: tuple[Expr, ...]


@record
class BindTile(Node):
    """From here on, a local array holds this part of an image or a volume, channel by channel."""

    buffer: Buffer
    memory: Buffer
    layout: tuple[int, ...]
    """The row stride, and the other extents of each channel."""
    spans: tuple[Span, ...]
    may_be_empty: bool = False
    """Whether the image may have no pixels while it is read. A border's rule then gives zero."""


@record
class Update(Node):
    """Joins a value to the sample at an offset from the start of a buffer."""

    buffer: Buffer
    offset: Expr
    op: Op
    value: Expr

    @property
    def operation(self) -> Expr:
        """The operation on any old sample and any value."""
        kind = self.buffer.type
        may_wrap = self.op == Op.ADD and not kind.is_real
        node = make(self.op, var("old", kind), var("new", kind))
        return guarded(node, Guard.OVERFLOW if may_wrap else None)


@record
class AtomicUpdate(Update):
    """An Update of a sample that other items may be updating too."""


# ---- The state of recurrences ----


@record
class LocalStates(Node):
    """Defines an array of records in local memory."""

    defining = ("states",)
    states: Symbol
    length: int


@record
class StoreState(Node):
    """Stores the kernel's state as one record of an array."""

    states: Symbol
    index: Expr
    values: tuple[Expr, ...]


@record
class LoadState(Node):
    """Defines a constant for each member of one record."""

    defining = ("targets",)
    targets: tuple[Expr, ...]
    states: Symbol
    index: Expr
