"""The schedule of one stage: whether it runs in parts and in vectors, and what a unit costs."""

from __future__ import annotations

from collections.abc import Mapping

from hisui.analysis.affine import AffineIndices
from hisui.analysis.facts import ASSUMED_TRIP_COUNT, facts
from hisui.analysis.footprints import footprint
from hisui.analysis.recurrences import Pattern
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, Buffer, Expr, postorder
from hisui.ir.ops import Op
from hisui.ir.printer import titled
from hisui.passes.vector.obstacles import Obstacle
from hisui.schedule.cpu.body import VectorBody, vector_body
from hisui.schedule.cpu.vector import Surroundings, VectorSchedule, schedule_vectors
from hisui.schedule.cpu.workload import Workload, WorkPattern
from vsoc.support.records import record

_SPLITS = {None: "any", HEIGHT: "columns", WIDTH: "rows"}
"""How threads share a stage, by the axis along which it scans."""
_SHORT_BODY = 24  # operations


@record
class Tallies:
    """The arrays that a stage reduces to, such as histograms. Each part has its own.

    A small one is kept several times over, and units take the copies in turn. Otherwise equal
    neighbours would each wait for the one before to finish its update.
    """

    ops: Mapping[Buffer, Op]
    unroll: int
    """The units in one iteration of the loop along a row. With 1, only the first copy is used."""
    shared: tuple[Buffer, ...] = ()
    """Those that the parts share, and update atomically, if their copies would have more elements
    than the stage has units and than `largest_private`."""
    largest_private: int = 1 << 16
    copies: int = 4
    largest_copied: int = 1024
    """The most elements of an array that is copied."""


@record
class StageSchedule:
    """How one stage runs. Exactly one of `vector` and `obstacle` is None."""

    stage: s.Stage
    """The stage as it runs, which a group may have transposed or freed of its borders."""
    pattern: Pattern
    vector: VectorSchedule | None
    obstacle: Obstacle | None
    tallies: Tallies
    images: frozenset[Buffer]
    """The images that it goes through."""
    workload: Workload | None
    """None if it runs in order, on the calling thread."""

    @property
    def kind(self) -> str:
        return self.pattern.name

    @property
    def lines(self) -> list[int]:
        """The source lines of the blocks that it is made of. A copy has none."""
        return self.stage.lines

    @property
    def title(self) -> str:
        return "copy" if self.kind == "map" and not self.lines else titled(self.lines, self.kind)

    @property
    def bounds(self) -> tuple[Expr, ...]:
        return self.stage.bounds

    @property
    def members(self) -> tuple[StageSchedule, ...]:
        return ()


def schedule_stage(stage: s.Stage, vector_bytes: int) -> StageSchedule:
    """Schedules a stage that is in no group."""
    body = vector_body(stage, facts(stage).pattern, vector_bytes)
    return schedule_member(stage, body, vector_bytes, Surroundings())


def schedule_member(
    stage: s.Stage, body: VectorBody | Obstacle, vector_bytes: int, surroundings: Surroundings
) -> StageSchedule:
    """Schedules a stage from what `vector_body` gave for it, which its group has had a look at."""
    pattern = facts(stage).pattern
    if isinstance(body, Obstacle):
        vector, obstacle = None, body
    else:
        vector, obstacle = schedule_vectors(body, vector_bytes, surroundings), None
    reads = (node for nodes in facts(stage).reads.values() for node in nodes)
    moving = [node for node in reads if stage.x in postorder(node.args)]
    tallies, images = _tallies(stage, pattern), _images(stage, moving)
    workload = None
    if pattern.name != "ordered":
        reduces = bool(pattern.forms or pattern.choices or pattern.arrays)
        plain = WorkPattern.STENCIL if pattern.name == "stencil" else WorkPattern.MAP
        workload = Workload(
            pattern=WorkPattern.REDUCTION if reduces else plain,
            split=_SPLITS[stage.order.axis],
            few_parts=bool(tallies.ops) or pattern.uses_running_value,
            may_block=not reduces and stage.order == s.Order.ANY,
            window_rows=_window_rows(stage, moving),
            bytes=sum(each.pixel_bytes for each in images),
            cycles=round(min(_cycles(stage, vector), 1e9) + 0.01, 2),
        )
    return StageSchedule(stage, pattern, vector, obstacle, tallies, images, workload)


def _tallies(stage: s.Stage, pattern: Pattern) -> Tallies:
    ops = {array: op for array, op in pattern.arrays.items() if isinstance(op, Op)}
    has_rows = stage.order == s.Order.ANY and not stage.bounds[3].equals(1)
    is_worthwhile = ops and has_rows and facts(stage).cost < _SHORT_BODY
    scatters = (each for each in stage.descendants if isinstance(each, s.Scatter))
    large = {each.buffer for each in scatters if each.may_be_large}
    shared = tuple(each for each in ops if each in large)
    return Tallies(ops, 2 * Tallies.copies if is_worthwhile else 1, shared)


def _images(stage: s.Stage, moving: list[Expr]) -> frozenset[Buffer]:
    stores = (each for each in s.walk(stage.body) if isinstance(each, s.Store))
    images = {node.buffer for node in moving} | {each.buffer for each in stores}
    private = set(s.written_in(stage.body)) - stage.carried
    return frozenset(images - stage.arrays - private)


def _window_rows(stage: s.Stage, moving: list[Expr]) -> int:
    rows, affine = [0], AffineIndices(stage.y)
    for y in {node.args[1] for node in moving}:
        found = footprint(y, affine, HEIGHT, {})
        rows += [max(found.low, -ASSUMED_TRIP_COUNT), min(found.high, ASSUMED_TRIP_COUNT)]
    return max(rows) - min(rows) + 1


def _cycles(stage: s.Stage, vector: VectorSchedule | None) -> float:
    """Estimates one unit. A core does about two scalar operations in a cycle, or one on vectors."""
    scalar = facts(stage).cost / 2
    if vector is None:
        return scalar
    if vector.body.flat.loops:
        return scalar / 4
    # A row may be a single step, so this is an upper bound. The runtime's thresholds allow for it.
    return (vector.operations + vector.fill_operations) * vector.body.flat.channels / vector.step
