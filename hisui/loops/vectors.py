"""The nodes of the loop IR that work on vectors.

Every value here is one machine vector. A step of a loop that needs more lanes than one holds takes
several, its parts, and csrc/simd/lanes.h explains which lanes each part has. A truth value is a
mask: a signed lane with all bits set or none.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from hisui.ir.exprs import Buffer, Expr, Name, var
from hisui.ir.ops import Border
from hisui.ir.statements import Body
from hisui.ir.types import BOOL, I64, Type
from hisui.loops.nodes import Node, Symbol
from vsoc.support.records import record


class VectorOp(StrEnum):
    """The operations on vectors. Those that numbers have too go by the same names."""

    # Lane by lane. The second operand may be a number, which stands for it in every lane.
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    MOD = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()
    MIN = auto()
    MAX = auto()
    NEG = auto()
    NOT = auto()
    ABS = auto()
    SQRT = auto()
    FMA = auto()
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    SELECT = auto()
    """By a mask, the second operand or the third."""
    MULTIPLY_HIGH = auto()
    """The upper halves of the products."""
    PIN = auto()
    """The operand, in a register that the target's compiler neither reloads nor looks into."""

    # To other lanes
    REINTERPRET = auto()
    CONVERT = auto()
    """Between integers and reals of one size."""
    WIDEN_EVEN = auto()
    WIDEN_ODD = auto()
    MULTIPLY_EVEN = auto()
    MULTIPLY_ODD = auto()
    """The whole products of every second lane."""
    NARROW = auto()
    """Two vectors as the even and the odd lanes of one. The first must fit in the narrow lanes."""
    SUM_BYTES = auto()
    """The sum of each eight bytes."""

    # Across lanes. Each has one constant.
    UNZIP = auto()
    """From n operands, every n-th lane, starting at the constant."""
    ZIP = auto()
    """That one of the n vectors which hold the operands' lanes in turn."""
    ORDER_TO_STORE = auto()
    """That one of the results of ZIP, with its lanes in the order of memory."""
    SLIDE = auto()
    """The lanes from the constant on, of the first operand followed by the second."""

    # From numbers and from memory
    SPLAT = auto()
    RAMP = auto()
    """Each lane's number times the constant."""
    LOAD = auto()
    LOAD_TO_UNZIP = auto()
    """With the constants n and k: vector k of n at the address, in the order that UNZIP takes."""
    LOOK_UP = auto()
    """The bytes that the second operand picks from the 256 at the address."""
    EACH_LANE = auto()
    """The scalar operation of the first operand, done on the others one lane at a time."""
    ONLY_NEW = auto()
    """With the constants n and k: part k of n, with zeros in the lanes that the SEGMENT repeats."""


@record
class Register(Symbol):
    """A variable that holds one vector."""

    lane: Type


@record
class Pointer(Symbol):
    """A constant that holds the address of a run of elements."""

    element: Type


class Address(NamedTuple):
    """The element `offset + displacement` of a run."""

    base: Pointer
    offset: Expr
    displacement: int = 0


class Operation(NamedTuple):
    """A vector that is computed from others. It has no effects, and equal ones compare equal."""

    op: VectorOp
    lane: Type
    operands: tuple[Operand, ...]
    constants: tuple[int, ...] = ()


Vector = Register | Operation
Operand = Vector | Address | Expr


class Interior(NamedTuple):
    """The columns of a row on which vectors may run, because no read there meets a border."""

    begin: Expr
    end: Expr


class Segment(NamedTuple):
    """A run of whole steps, in elements."""

    first: Expr
    length: Expr
    is_patched: Expr
    """Whether it meets a border."""
    streams: Expr
    """Whether its stores are aligned, and should go around the cache."""
    limit: Expr
    """No segment starts here or later. Assigning it ends the loop over them early."""


INTERIOR = Interior(var("interior_begin", I64), var("interior_end", I64))
SEGMENT = Segment(
    first=var("segment_first", I64),
    length=var("segment_length", I64),
    is_patched=var("segment_is_patched", BOOL),
    streams=var("segment_streams", BOOL),
    limit=var("segment_limit", I64),
)


class VectorNode(Node):
    """A statement that only vector code has."""


# ---- Registers ----


@record
class VectorLet(VectorNode):
    """Defines a constant vector."""

    defining = ("target",)
    target: Register
    value: Vector


@record
class VectorLocal(VectorNode):
    """Defines a vector variable. Without a value, it starts with zeros."""

    defining = ("target",)
    target: Register
    value: Vector | None = None


@record
class VectorAssign(VectorNode):
    """Gives a vector variable a new value."""

    target: Register
    value: Vector


@record
class AnyLane(VectorNode):
    """Defines a truth value: whether any lane of any of the masks is set."""

    defining = ("target",)
    target: Expr
    masks: tuple[Vector, ...]


@record
class FoldLanes(VectorNode):
    """Defines a number: all lanes of a vector, joined by a commutative operation."""

    defining = ("target",)
    target: Expr
    op: VectorOp
    value: Vector


# ---- Memory ----


@record
class ImageRow(VectorNode):
    """Defines a pointer to the row of an image on which `y` lands by a border rule."""

    defining = ("target",)
    target: Pointer
    buffer: Buffer
    y: Expr
    border: Border


@record
class LineRow(VectorNode):
    """Defines a pointer to one run of a line buffer's row."""

    defining = ("target",)
    target: Pointer
    buffer: Buffer
    y: Expr
    run: int


@record
class StackArray(VectorNode):
    """Defines a pointer to new elements on the stack, which start a cache line."""

    defining = ("target",)
    target: Pointer
    length: int


class Patch(NamedTuple):
    """A copy of `pixels` pixels of an image's row from the column `left` on, with its border."""

    row: Pointer
    buffer: Buffer
    border: Border
    left: Expr
    pixels: int


@record
class PatchRows(VectorNode):
    """Defines a stand-in for each row: its patch if the condition holds, and else the row."""

    defining = ("targets",)
    targets: tuple[Pointer, ...]
    patches: tuple[Patch, ...]
    condition: Expr


@record
class VectorStore(VectorNode):
    """Stores a vector. A non-temporal store goes around the cache, and must be aligned."""

    address: Address
    value: Vector
    is_non_temporal: bool = False


@record
class StoreFence(VectorNode):
    """Waits until other threads can see this one's non-temporal stores."""


@record
class Prefetch(VectorNode):
    """Fetches a cache line into the first or the second level of the cache."""

    address: Address
    level: int


# ---- The interior of a row ----


@record
class StartInterior(VectorNode):
    """Provides the INTERIOR, which the next nodes then narrow."""

    begin: Expr
    end: Expr

    def provides(self) -> Sequence[Name]:
        return INTERIOR


@record
class KeepIf(VectorNode):
    """Empties the INTERIOR unless the condition holds."""

    condition: Expr


@record
class KeepInside(VectorNode):
    """Keeps those x of the INTERIOR for which x * quarters / 4 + low .. high are in the buffer."""

    buffer: Buffer
    quarters: int
    low: Expr
    high: Expr


@record
class KeepAligned(VectorNode):
    """Narrows both ends of the INTERIOR to multiples of a power of two."""

    multiple: int


class PatchLimit(NamedTuple):
    """A segment is patched where the pixels from `low` to `high` around it leave the buffer."""

    buffer: Buffer
    low: int
    high: int


class StoreAlignment(NamedTuple):
    """Segments are moved so that their stores to a row start cache lines."""

    row: Address
    samples: int
    """The elements that are stored for each one of the loop."""
    multiple: int
    """Segments start only at multiples of this."""
    may_stream: Expr


@record
class ForSegments(VectorNode):
    """Cuts a range of elements into runs of whole steps, and runs the body for each SEGMENT.

    What is left over is covered by going back a little.
    """

    begin: Expr
    end: Expr
    step: int
    longest: int
    channels: int
    """The elements of one pixel."""
    limits: tuple[PatchLimit, ...]
    alignment: StoreAlignment | None
    body: Body

    def provides(self) -> Sequence[Name]:
        return SEGMENT
