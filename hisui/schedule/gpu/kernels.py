"""The schedule of one kernel: its work-groups, its parameters, its local memory and its loops.

Work-groups take tiles of the results in turn, and their items share each tile's units. A line
scan's tile is as long as its lines. Where a recurrence needs the order of the units, each item
takes one run of them instead.

A kernel with state leaves that of each work-group in global memory. Launched again as one
work-group with no work, it joins those.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from hisui.analysis.facts import cost, facts
from hisui.ir import statements as s
from hisui.ir.exprs import FEW_CHANNELS, HEIGHT, MAX_EXTENT, WIDTH, Buffer, Expr, Name, var
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.ir.types import Type
from hisui.schedule.costs import vector_cost
from hisui.schedule.gpu.interior import Interior, find_interior
from hisui.schedule.gpu.profile import Profile
from hisui.schedule.gpu.state import BYTES_PER_VARIABLE, State, items_for
from hisui.schedule.gpu.tables import Table, Tables, table_of
from hisui.schedule.gpu.tiles import Tiling
from hisui.schedule.gpu.variables import Size, names_used, outside_names, private_arrays

MAX_SIDE = 1 << 28
"""The longest side of a stage on the device. A call with a longer one is left to the host."""
MAX_ITERATIONS = 1 << 22
"""The limit of a unit's `while` loops. A kernel cannot be interrupted, so the host does more."""
_ITEMS_IN_A_ROW, _ITEMS_OF_A_SCAN, _ITEMS_OF_A_SUM = 32, 64, 32
_TILE_OF_ONE_ITEM = (4096, 16)
_COLUMNS_OF_ONE_ITEM, _ROWS_OF_ONE_ITEM = 512, 4  # in a scan
_MAX_UNROLLED_COST = 600


class Phase(StrEnum):
    """Which pass over its stages a kernel makes."""

    ONLY = auto()
    FIRST = auto()
    """It finds each item's effect on the running values."""
    SECOND = auto()
    """It starts each item from the true values."""


class Control(StrEnum):
    """The parameters that a launch itself provides, in their order."""

    WORK = auto()
    """The number of tiles, or without tiles that of units."""
    PARTS = auto()
    """The number of work-groups' states that are to be joined."""
    PARTIALS = auto()
    """The memory for the state of each work-group."""
    EFFECTS = auto()
    """The memory for the state of each item, from the first pass to the second."""
    FAILED = auto()
    """The flag that a unit sets when it gives up."""
    TABLES = auto()
    """The buffer of the tables in global memory."""


class WorkGroup(NamedTuple):
    """The items of a work-group as a rectangle, and the part of the results that they take."""

    across: int
    down: int
    tile: Size | None
    """With None, each item takes one run of units in order."""

    @property
    def items(self) -> int:
        return self.across * self.down


class Histogram(NamedTuple):
    """An array that units scatter to. A work-group has its own copy if that fits in `bins`."""

    op: Op
    bins: int


@dataclass(frozen=True)
class StageLoops:
    """How a kernel goes over the units of one of its stages."""

    stage: s.Stage
    """What this pass runs, with its coordinates narrowed to MAX_SIDE."""
    private: Mapping[Buffer, Size]
    """The arrays that each unit has to itself."""
    unrolled: frozenset[s.Statement]
    """The loops within a unit that the device's compiler should unroll."""
    interior: Interior | None = None
    period: int = 1
    """The columns that one iteration takes in the interior, so that its indices move evenly."""
    lanes: int | None = None
    """The vector length that a CPU's driver should use along a row."""


@dataclass(frozen=True)
class KernelSchedule:
    """Every choice about a kernel that runs a stage or a group."""

    name: str
    title: str
    phase: Phase
    work_group: WorkGroup
    stages: tuple[StageLoops, ...]
    states: tuple[State, ...]
    """The state of each stage."""
    tiling: Tiling | None
    tile_sizes: tuple[s.Allocate, ...]
    """The size of each image of which only tiles exist."""
    histograms: Mapping[Buffer, Histogram]
    parameters: tuple[Name, ...]
    """A buffer is passed as its memory, unless it has no channels, and then its two sides."""
    written: frozenset[Name]
    """The buffers among the parameters that it changes."""
    controls: tuple[Control, ...]
    """The parameters that follow."""

    @property
    def items(self) -> int:
        return self.work_group.items

    @property
    def state(self) -> tuple[Expr, ...]:
        """The variables that each item keeps."""
        return tuple(variable for each in self.states for variable in each.variables)

    @property
    def join(self) -> s.Body:
        return tuple(statement for each in self.states for statement in each.join)


class SumSchedule(NamedTuple):
    """A kernel in which each item adds up one row of reals."""

    name: str
    type: Type
    items: int


def schedule_sum(name: str, kind: Type, profile: Profile) -> SumSchedule:
    return SumSchedule(name, kind, min(profile.items, _ITEMS_OF_A_SUM))


def schedule_kernel(
    name: str,
    title: str,
    phase: Phase,
    statement: s.Stage | s.Group,
    states: Sequence[State],
    tiling: Tiling | None,
    profile: Profile,
    tables: Tables,
) -> KernelSchedule:
    """Schedule one pass over a stage or a group, whose tables have been placed."""
    is_second = phase is Phase.SECOND
    stages = [
        _narrowed(each.second_pass if is_second and each.second_pass else each.first_pass)
        for each in states
    ]
    members = statement.body if isinstance(statement, s.Group) else ()
    tile_sizes = tuple(each for each in members if isinstance(each, s.Allocate))
    state = [variable for each in states for variable in each.variables]
    items = items_for(BYTES_PER_VARIABLE * len(state), profile)
    work_group = _work_group(statement, tiling, items)

    own = {*state, *(each.buffer for each in tile_sizes)}
    used = dict.fromkeys([*outside_names(stages), *names_used(tile_sizes)])
    parameters = [each for each in used if each not in own]
    for each in states:
        parameters += (*each.reduced, *each.chosen) if is_second else each.chosen
    is_needed = {
        Control.WORK: True,
        Control.PARTS: bool(state) and not is_second,
        Control.PARTIALS: bool(state),
        Control.EFFECTS: phase is not Phase.ONLY,
        Control.FAILED: any(isinstance(each, s.Check | s.Loop) for each in s.walk(stages)),
        Control.TABLES: any(tables[each] is not None for each in tables_in(stages)),
    }
    return KernelSchedule(
        name,
        title,
        phase,
        work_group,
        tuple(_stage_loops(each, work_group) for each in stages),
        tuple(states),
        tiling,
        tile_sizes,
        {} if phase is Phase.FIRST else _histograms(states, profile),
        tuple(parameters),
        frozenset(s.written_in(stages)).intersection(parameters).difference(state),
        tuple(each for each in Control if is_needed[each]),
    )


def tables_in(stages: Sequence[s.Stage]) -> list[Table]:
    """Return the constant tables that these stages read, in the order of their first use."""
    return list(dict.fromkeys(filter(None, map(table_of, s.nodes_in(stages)))))


def is_narrowed(coordinate: Expr) -> bool:
    """Return whether kernels take a coordinate to be below MAX_SIDE, which a launch must check."""
    return bool(coordinate.low == 0 and MAX_SIDE < coordinate.high <= MAX_EXTENT)


def _narrowed(stage: s.Stage) -> s.Stage:
    """Bound the coordinates, so that 2 * x + 1 cannot wrap and a compiler sees how it moves."""
    wide = filter(is_narrowed, stage.coordinates)
    (narrowed,) = rename([stage], {each: var(each.name, each.type, (0, MAX_SIDE)) for each in wide})
    assert isinstance(narrowed, s.Stage)
    return narrowed


def _work_group(statement: s.Stage | s.Group, tiling: Tiling | None, items: int) -> WorkGroup:
    across = min(items, _ITEMS_IN_A_ROW)
    down, lines = items // across, min(items, _ITEMS_OF_A_SCAN)
    if tiling:
        return WorkGroup(across, down, tiling.size)
    assert isinstance(statement, s.Stage)
    if statement.order.axis == HEIGHT:
        return WorkGroup(lines, 1, (lines if items > 1 else _COLUMNS_OF_ONE_ITEM, MAX_EXTENT))
    if statement.order.axis == WIDTH:
        return WorkGroup(1, lines, (MAX_EXTENT, lines if items > 1 else _ROWS_OF_ONE_ITEM))
    if not facts(statement).pattern.is_commutative or statement.stops[HEIGHT].equals(1):
        return WorkGroup(across, down, None)
    return WorkGroup(across, down, (2 * across, 2 * down) if items > 1 else _TILE_OF_ONE_ITEM)


def _histograms(states: Sequence[State], profile: Profile) -> dict[Buffer, Histogram]:
    """Share the local memory for histograms evenly."""
    arrays = {array: op for each in states for array, op in each.histograms.items()}
    return {
        array: Histogram(op, max(profile.histogram_bytes // len(arrays) // array.type.bytes, 1))
        for array, op in arrays.items()
    }


def _stage_loops(stage: s.Stage, work_group: WorkGroup) -> StageLoops:
    private = {array: size for array, size in private_arrays(stage).items() if size is not None}
    unrolled = frozenset(filter(_is_short_loop, s.walk(stage.body)))
    if work_group.tile is None or stage.order.axis == WIDTH:
        return StageLoops(stage, private, unrolled)
    axes = (WIDTH, HEIGHT) if stage.order == s.Order.ANY else (WIDTH,)
    interior = find_interior(stage, axes, private)
    if work_group.items > 1:
        return StageLoops(stage, private, unrolled, interior)
    period = interior.period if interior else 1
    return StageLoops(stage, private, unrolled, interior, period, _lanes(stage, period))


def _is_short_loop(statement: s.Statement) -> bool:
    """Return whether it is a nest of loops with constant bounds and few operations in all."""
    if not isinstance(statement, s.For):
        return False
    loops = (each for each in s.walk([statement]) if isinstance(each, s.For | s.Loop))
    is_counted = all(
        isinstance(each, s.For) and each.start.is_const and each.stop.is_const for each in loops
    )
    return is_counted and cost((statement,)) <= _MAX_UNROLLED_COST


def _lanes(stage: s.Stage, period: int) -> int | None:
    """Return a vector length. A driver would choose by the widest type, and so take few pixels."""
    images = [name for name in names_used(stage.body) if isinstance(name, Buffer)]
    if any(each.channels > FEW_CHANNELS for each in images) or not vector_cost(stage).is_vector:
        return None
    return 32 if period == 1 and all(each.type.bytes <= 2 for each in images) else 16
