"""From a GPU schedule to the loop IR: the program's tables, and the frame of each kernel."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, Expr, with_buffer
from hisui.ir.rename import rename
from hisui.loops.gpu import nodes as g
from hisui.loops.gpu.histograms import clear_histograms, declare_histograms, flush_histograms
from hisui.loops.gpu.states import TREE, join_states, start_state
from hisui.loops.gpu.sums import lower_sum
from hisui.loops.gpu.work import RESULTS, barrier, lower_work, slot_array
from hisui.loops.nodes import Let, Symbol
from hisui.schedule.gpu.kernels import Control, KernelSchedule, Phase, SumSchedule
from hisui.schedule.gpu.launches import GpuSchedule
from hisui.schedule.gpu.tables import Table, table_of

_CONTROLS: dict[Control, Expr | Symbol] = {
    Control.WORK: g.WORK,
    Control.PARTS: g.PARTS,
    Control.PARTIALS: g.PARTIALS,
    Control.EFFECTS: g.EFFECTS,
    Control.FAILED: g.FAILED,
    Control.TABLES: g.TABLES,
}


def lower_to_kernels(schedule: GpuSchedule) -> s.Function:
    """Return the device's program, as a function without inputs or outputs."""
    body: list[s.Statement] = []
    for number, (table, offset) in enumerate(schedule.tables.items(), 1):
        body.append(g.DefineTable(Buffer(f"table{number}", table.type), table.rows, offset))
    for kernel in schedule.kernels.values():
        body.append(lower_sum(kernel) if isinstance(kernel, SumSchedule) else _kernel(kernel))
    return s.Function(schedule.function.name, (), (), _with_shared_tables(tuple(body)))


def _with_shared_tables(body: s.Body) -> s.Body:
    """Make each read of a constant table a read of the program's one copy of it."""
    definitions = (each for each in body if isinstance(each, g.DefineTable))
    buffers = {Table(each.buffer.type, each.rows): each.buffer for each in definitions}

    def rule(node: Expr) -> Expr:
        table = table_of(node)
        return with_buffer(node, buffers[table]) if table and table in buffers else node

    return rename(body, {}, rule) if buffers else body


def _kernel(kernel: KernelSchedule) -> g.Kernel:
    synchronise = barrier(kernel) if kernel.histograms else ()
    last = kernel.stages[-1].stage
    body = (
        *_local_memory(kernel),
        Let(g.ITEM, g.LOCAL_ID if kernel.items > 1 else ZERO),
        *(g.DefineSize(each.buffer, each.sizes) for each in kernel.tile_sizes),
        *map(g.DefineSpan, RESULTS, last.starts, last.stops),
        *start_state(kernel),
        *clear_histograms(kernel),
        *synchronise,
        *lower_work(kernel),
        *synchronise,
        *flush_histograms(kernel),
        *(join_states(kernel) if _joins(kernel) else ()),
    )
    return g.Kernel(
        kernel.name,
        kernel.title,
        kernel.items,
        (*kernel.parameters, *(_CONTROLS[each] for each in kernel.controls)),
        tuple(each for each in kernel.parameters if each in kernel.written),
        kernel.state,
        body,
    )


def _joins(kernel: KernelSchedule) -> bool:
    """Return whether the kernel ends by joining the states of its items."""
    return bool(kernel.state) and kernel.phase is not Phase.SECOND


def _local_memory(kernel: KernelSchedule) -> Iterator[s.Statement]:
    if kernel.tiling:
        for tile, length in kernel.tiling.slot_lengths().values():
            yield g.LocalArray(slot_array(kernel.tiling, tile), length)
    yield from declare_histograms(kernel)
    if _joins(kernel) and kernel.items > 1:
        yield g.LocalStates(TREE, kernel.items)
