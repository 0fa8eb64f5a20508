"""The loops of the CPU's kernels in words, and the memory traffic that they save."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from hisui.schedule.cpu.launches import Launch as Group
from hisui.schedule.cpu.notes import notes
from smil2freia.driver import native
from smil2freia.driver.explain import with_run_counts
from smil2freia.ir.graph import Node, images_in, known
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.scalars import Var
from smil2freia.ir.statements import Apply, Create, Launch, Load, Measure, Program, Reserve
from smil2freia.targets.fused.kernels import Version


def describe_kernel(launch: Launch, name: str) -> Iterator[str]:
    """Yield a line for each group of loops in the kernel's code for 8 bits, and for its stages."""
    for group in _groups(launch.kernel, launch.names.inside):
        yield f"{group.kind}, which moves {_bytes_moved(group)} byte(s) a pixel"
        stages = Counter(f"{each.kind}: {'; '.join(notes(each))}" for each in group.members)
        for text, count in (stages + Counter(notes(group))).items():
            yield f"  {count} x {text}" if count > 1 else f"  {text}"


@cache
def _groups(kernel: Kernel, images: frozenset[tuple[Node, str]]) -> list[Group]:
    return Version(kernel, "kernel", 8, native.this_isa()).launches(images)


def _bytes_moved(group: Group) -> int:
    return group.workload.bytes if group.workload else 0


def _traffic(program: Program) -> int:
    """Return the bytes moved for each pixel, if every call read and wrote its images once."""
    total, sizes = 0, defaultdict[Var, int](lambda: 1)
    for statement, times in with_run_counts(program.entry.body):
        match statement:
            case Create(target, format) | Reserve(target, format):
                sizes[target] = (known(format.bpp) or 8) // 8
            case Load(Var() as target, bpp=bpp):
                sizes[target] = (known(bpp) or 8) // 8
            case Apply(_, output, inputs):
                read = {*inputs, output} if statement.primitive.works_in_place else set(inputs)
                moved = sum(sizes[each] for each in (output, *read))
                total += times * statement.primitive.parts * moved
            case Measure():
                total += times * sum(sizes[each] for each in images_in(statement.operands()))
            case Launch(kernel, names=names):
                total += times * sum(map(_bytes_moved, _groups(kernel, names.inside)))
    return total


def compare_traffic(fused: Program, unfused: Program) -> str:
    ours, theirs = _traffic(fused), _traffic(unfused)
    return f"Predicted memory traffic: {ours} byte(s) a pixel; {theirs} without kernels"
