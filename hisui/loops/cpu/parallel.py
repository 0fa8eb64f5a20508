"""The nodes of the loop IR that share work among a CPU's threads.

The runtime cuts a launch's rectangle into parts. A body that runs for a part has its own copies of
the variables and buffers around it, and hands results back through that part's saved state.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, overload

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, var
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, I32
from hisui.loops.nodes import Node, Symbol
from hisui.schedule.cpu.pipeline import LineBuffer, Link
from hisui.schedule.cpu.workload import Workload
from vsoc.support.records import record


class Part(NamedTuple):
    """The edges of the rectangle that is being worked on. The right and the bottom are outside."""

    left: Expr
    right: Expr
    top: Expr
    bottom: Expr


class Plan(NamedTuple):
    """What the runtime has chosen for a launch."""

    parts: Expr
    may_stream: Expr
    """Whether the results will have left the cache before they are read."""
    batch_rows: Expr
    """The rows that a pipeline's stage makes at a time."""


PART = Part(*(var(f"part_{edge}", I32) for edge in Part._fields))
PLAN = Plan(var("plan_parts", I32), var("plan_may_stream", BOOL), var("plan_batch_rows", I32))


@record
class States(Symbol):
    """A record for each part of a launch, with a place for each of these names."""

    members: tuple[Name, ...]


@overload
def saved(name: Buffer) -> Buffer: ...
@overload
def saved(name: Expr) -> Expr: ...
def saved(name: Name) -> Name:
    """Returns the name under which ForEachPart provides what a part has saved for this one."""
    if isinstance(name, Buffer):
        return replace(name, name=f"{name}_saved")
    return var(f"{name.name}_saved", name.type)


class ParallelNode(Node):
    """A statement that deals with the runtime's threads and their memory."""


# ---- Parts ----


@record
class WholePart(ParallelNode):
    """Makes a whole rectangle the PART, for work that runs in order."""

    bounds: tuple[Expr, ...]

    def provides(self) -> Sequence[Name]:
        return PART


@record
class MakePlan(ParallelNode):
    """Asks the runtime how to cut a rectangle, and provides the PLAN."""

    bounds: tuple[Expr, ...]
    workload: Workload

    def provides(self) -> Sequence[Name]:
        return PLAN


@record
class RunParts(ParallelNode):
    """Runs the body for each PART of the plan, side by side."""

    states: tuple[States, ...]
    body: s.Body

    def provides(self) -> Sequence[Name]:
        return PART


@record
class DeclareStates(ParallelNode):
    """Makes room for the state of every part."""

    defining = ("states",)
    states: States


@record
class SaveState(ParallelNode):
    """Writes one member of the running part's state."""

    states: States
    member: str
    value: Name


@record
class RestoreState(ParallelNode):
    """Defines a variable, and gives it the value that it has in the running part's state."""

    defining = ("target",)
    states: States
    target: Expr


@record
class ForEachPart(ParallelNode):
    """Runs the body for each part in order. It may read and assign the `saved` members."""

    states: States
    body: s.Body

    def provides(self) -> Sequence[Name]:
        return [saved(each) for each in self.states.members]


# ---- Arrays of which each part has its own ----


@record
class SplitLayers(ParallelNode):
    """Makes a buffer only `height` rows high. The rows below become further layers of that size."""

    buffer: Buffer
    height: Expr


@record
class Layer(ParallelNode):
    """Defines a view of one of a buffer's layers."""

    defining = ("target",)
    target: Buffer
    buffer: Buffer
    index: Expr


@record
class AtomicUpdate(ParallelNode):
    """Joins a value to an element that other parts may be updating too."""

    buffer: Buffer
    indices: tuple[Expr, ...]
    op: Op
    value: Expr


@record
class AppendRows(ParallelNode):
    """Appends all rows of the source to the buffer."""

    buffer: Buffer
    source: Buffer


# ---- Pipelines ----


@record
class DescribePipeline(ParallelNode):
    """Tells the runtime the shape of the pipeline that a later Sweep runs."""

    describing = ("lines",)
    rectangles: tuple[tuple[Expr, ...], ...]
    """The members of each stage's Rectangle."""
    lines: tuple[LineBuffer, ...]
    outsides: tuple[Expr | None, ...]
    """For each line buffer, the value of its border if that is constant."""
    links: tuple[Link, ...]
    alignment: int


@record
class RowKernel(ParallelNode):
    """One stage of a pipeline. The next Sweep runs its body, each time for a PART of a few rows."""

    describing = ("views",)
    title: str
    views: tuple[tuple[int, LineBuffer], ...]
    """The line buffers that it touches, with their numbers."""
    states: tuple[States, ...]
    grown: tuple[Buffer, ...]
    """The buffers that it appends to, which it shares with the scope around it."""
    body: s.Body

    def provides(self) -> Sequence[Name]:
        return [*PART, *(line.buffer for _, line in self.views)]


@record
class Sweep(ParallelNode):
    """Makes the PART of a pipeline's results, with the row kernels that come before it."""


# ---- Panels ----


@record
class Panel(Symbol):
    """The memory for a few whole lines of an image."""

    buffer: Buffer
    """The name of its pixels, where they are in view."""
    is_transposed: bool


@record
class AllocatePanel(ParallelNode):
    """Defines a panel for the lines of the PART."""

    defining = ("panel",)
    panel: Panel


@record
class OverPanels(ParallelNode):
    """Runs the body once, with the panels in view and their rectangle as the PART."""

    title: str
    panels: tuple[Panel, ...]
    body: s.Body

    def provides(self) -> Sequence[Name]:
        return [*PART, *(each.buffer for each in self.panels)]


@record
class OverTiles(ParallelNode):
    """Fills a transposed panel, or drains it, through upright tiles that the body gets in turn."""

    title: str
    panel: Panel
    fills: bool
    body: s.Body

    def provides(self) -> Sequence[Name]:
        return [*PART, self.panel.buffer]


@record
class Transpose(ParallelNode):
    """Fills a transposed panel from the PART of an image, or drains it there."""

    panel: Panel
    fills: bool
    image: Buffer
