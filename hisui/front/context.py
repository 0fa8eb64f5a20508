"""The state of one lowering: the statements so far, the scopes, and the block that is open."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from hisui.errors import SourceError
from hisui.front.jumps import Label
from hisui.front.syntax import ForEach, Function, Module
from hisui.front.values import Grid, ImageList, Numbers, Past, Slot, Symbol, Unit, Unset
from hisui.ir import statements as s
from hisui.ir.exprs import (
    DEPTH,
    HEIGHT,
    MAX_EXTENT,
    TRUE,
    WIDTH,
    Buffer,
    Expr,
    const,
    extent,
    extent_name,
    extents,
    var,
)
from hisui.ir.ops import Op
from hisui.ir.rename import stem_for, stem_of
from hisui.ir.types import I32, Type
from hisui.signature import Port
from vsoc.support.diagnostics import Span
from vsoc.support.records import record


@record
class AlignedRead:
    """A read `other[p]` or `other[p][dx, dy]`, which takes the two images to be aligned."""

    symbol: Symbol
    grid: Grid
    unit: Unit
    value: Numbers
    span: Span


@record
class Tally:
    """The buffer in which a block's scatters to one channel of an image are joined."""

    buffer: Buffer
    channel: int
    op: Op
    span: Span
    """The first of those scatters."""


@dataclass
class OpenBlock:
    """The outermost pixel or tile block."""

    unit: Unit
    order: s.Order
    """The direction of a scan, or ANY."""
    before: list[s.Statement] = field(default_factory=list)
    """What must run before it."""
    store_buffers: dict[Symbol, Buffer] = field(default_factory=dict)
    """For each image that it may store to, the buffer that takes the stores."""
    users: dict[Symbol, set[bool]] = field(default_factory=dict)
    """Whether tiles, pixels or both use their own position in an image."""
    written: dict[Symbol, Span] = field(default_factory=dict)
    """The images that it stores to, each with the first such store."""
    in_place: set[Symbol] = field(default_factory=set)
    """The images whose store buffers it also reads, so that they must start as copies."""
    arrays: set[Buffer] = field(default_factory=set)
    """The arrays from outside it that it changes."""
    aligned_reads: list[AlignedRead] = field(default_factory=list)
    tallies: dict[Symbol, list[Tally]] = field(default_factory=dict)
    """Those of each image that it scatters into."""
    reads: dict[Buffer, Span | None] = field(default_factory=dict)
    """The images that it reads, each with the first statement that does."""


@dataclass
class OpenLoop:
    """A loop or a block, as `break` and `continue` see it."""

    grids: dict[Symbol, Grid | ImageList | Unset]
    """As each turn starts with them. An unrolled loop has none."""
    may_break: bool
    turn_end: Label = field(default_factory=Label)
    end: Label | None = None
    """Only an unrolled loop and a window have one."""
    variables: Sequence[Symbol] = ()
    """Those from outside an unrolled loop."""


@dataclass
class Activation:
    """One inlined call."""

    changes: Counter[str]
    """How many statements of its body may change each variable."""
    scopes: list[dict[str, Symbol]]
    function: Function | None = None
    loops: list[OpenLoop] = field(default_factory=list)
    end: Label = field(default_factory=Label)
    """Where `return` goes."""
    start: list[s.Statement] = field(default_factory=list)
    """What must run before its body: the making of the arrays that it emits to."""
    emitted: set[Symbol] = field(default_factory=set)
    """The output arrays that emit() has made."""
    site: Span | None = None


@dataclass
class Findings:
    """What earlier lowerings of a function have learnt about its variables, by their sites."""

    types: dict[Hashable, tuple[Type, int]] = field(default_factory=dict)
    """The type and the channels that its values need; 0 channels for a number."""
    integers: set[Hashable] = field(default_factory=set)
    """Those that started as integers, and so become doubles to hold a power of integers."""
    hashes: set[Hashable] = field(default_factory=set)
    pasts: dict[Hashable, Past] = field(default_factory=dict)
    """What any of its values has been through."""
    are_new: bool = False
    """Whether the present lowering has added any, so that it must be done again."""


class Context:
    """What all parts of the checker share while they lower one function."""

    def __init__(self, module: Module, findings: Findings | None = None) -> None:
        self.module = module
        self.findings = findings or Findings()
        self.slots: dict[Expr, Slot] = {}
        """The program's variable that each of these IR variables belongs to."""
        self.globals: dict[str, Symbol] = {}
        self.calls = [Activation(Counter(), [self.globals])]
        self.out: list[s.Statement] = []
        self.block: OpenBlock | None = None
        self.span: Span | None = None
        """The innermost statement that is being lowered."""
        self.depth = 0
        """How many pixel or tile blocks are open."""
        self.streams: list[tuple[int, Port]] = []
        """For each emit() to a stream: which one, and what it sends."""
        self.literals: set[Buffer] = set()
        """Tables that no variable stores to."""
        self.wants_only_type = False
        """Whether an arm is being lowered that a constant rules out, to learn its type."""
        self.origins: dict[Expr, tuple[Expr, ...]] = {}
        """What each variable that never changes is computed from. A loop's index has its bounds."""
        self.counted: dict[Expr, ForEach] = {}
        """The open loops with constant bounds, by their indices."""
        self.items: dict[tuple[Symbol, int], Symbol] = {}
        """The variable of each item of a list, by the list and the index."""
        self.arithmetic: dict[Expr, Span] = {}
        """The sums and products outside blocks that may exceed 64 bits."""
        self._taken: Counter[str] = Counter()

    # ---- Names in the IR ----

    def fresh(self, name: str) -> str:
        """Return the user's name with a number, in letters that every target takes."""
        stem = stem_for(name)
        self._taken[stem] += 1
        return f"{stem}_{self._taken[stem]}"

    def variable(self, name: str, kind: Type, bounds: tuple[int, int] | None = None) -> Expr:
        return var(self.fresh(name), kind, bounds)

    def channel_variables(self, name: str, kind: Type, count: int) -> tuple[Expr, ...]:
        """Make a pixel's variables. The channel comes last, so that the stem is the user's."""
        unique = self.fresh(name)
        return tuple(var(f"{unique}c{channel}", kind) for channel in range(count))

    def buffer(self, name: str, kind: Type, channels: int = 1, rank: int = 2) -> Buffer:
        return Buffer(self.fresh(name), kind, channels, rank)

    def buffer_like(self, name: str, model: Buffer) -> Buffer:
        return replace(model, name=self.fresh(name))

    def temporary(self, value: Expr, name: str = "t") -> Expr:
        """Copy the present value to a new variable, so that later assignments leave it alone."""
        if value.is_const:
            return value
        bounds = None if value.type.is_real else (value.low, value.high)
        self.out.append(s.Assign(target := self.variable(name, value.type, bounds), value))
        self.origins[target] = (value,)
        return target

    def with_current_size(self, grid: Grid) -> Grid:
        """Return the grid with its size read anew, and nothing known about its content."""
        sizes = []
        for size in extents(grid.buffer):
            name = f"{stem_of(grid.buffer)}_{extent_name(size.axis)}"
            sizes.append(self.variable(name, I32, (0, MAX_EXTENT)))
            self.out.append(s.Assign(sizes[-1], size))
        height = const(1) if grid.rank == 1 else sizes[HEIGHT]
        grid = replace(grid, width=sizes[WIDTH], height=height, is_zero=False, table=None)
        if grid.rank:
            return replace(grid, outer=tuple(sizes[DEPTH:]))
        return replace(grid, depth=sizes[DEPTH] if len(sizes) > DEPTH else None)

    def share(self, buffer: Buffer, grid: Grid) -> Grid:
        """Give the buffer the grid's content, and return the grid under that buffer."""
        self.out.append(s.Share(buffer, grid.buffer))
        is_list = grid.height.op == Op.EXTENT
        return replace(
            grid, buffer=buffer, height=extent(buffer, HEIGHT) if is_list else grid.height
        )

    def assign(self, targets: Iterable[Expr], values: Iterable[Expr]) -> None:
        """Assign in parallel: all values are evaluated before any target changes."""
        pairs = [(a, b) for a, b in zip(targets, values, strict=True) if a is not b]
        pairs = [(a, self.temporary(b)) for a, b in pairs] if len(pairs) > 1 else pairs
        self.out += [s.Assign(*pair) for pair in pairs]

    def new_array(self, name: str, rows: Sequence[Sequence[Expr]]) -> Buffer:
        """Make an array of these values, which are of one type."""
        buffer = self.buffer(name, rows[0][0].type)
        self.out.append(s.Allocate(buffer, (const(len(rows[0])), const(len(rows))), zero=False))
        for y, row in enumerate(rows):
            self.out += (
                s.Store(buffer, (const(x), const(y)), (it,), True) for x, it in enumerate(row)
            )
        return buffer

    def check(self, condition: Expr, message: str, span: Span, *numbers: Expr) -> None:
        """Stop the running program with the message unless the condition holds."""
        if condition is not TRUE:
            self.out.append(s.Check(condition, message, span, numbers))

    @contextmanager
    def capture(self) -> Iterator[list[s.Statement]]:
        """Collect statements apart from those before."""
        outer, self.out = self.out, []
        yield self.out
        self.out = outer

    # ---- The user's names ----

    @contextmanager
    def scope(self) -> Iterator[dict[str, Symbol]]:
        """Open a scope within the present call."""
        scopes = self.calls[-1].scopes
        scopes.append({})
        yield scopes[-1]
        scopes.pop()

    def find(self, name: str) -> Symbol | None:
        return next((scope[name] for scope in self.calls[-1].scopes[::-1] if name in scope), None)

    def visible(self) -> list[Symbol]:
        """Return the variables of all open scopes of the present call."""
        return [symbol for scope in self.calls[-1].scopes for symbol in scope.values()]

    def declare(self, symbol: Symbol) -> Symbol:
        self.calls[-1].scopes[-1][symbol.name] = symbol
        return symbol

    def refuse_in_block(self, what: str, span: Span, hint: str | None = None) -> None:
        """Raise an error if a pixel or tile block is open. `what` starts its message."""
        if self.block:
            raise SourceError(f"{what} inside a pixel or tile block", span, hint=hint)
