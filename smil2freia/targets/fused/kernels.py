"""Prints the C of a fused program, with its kernels as C++ from Hisui."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hisui.driver.passes import schedule_for_cpu
from hisui.options import ISAS
from hisui.schedule.cpu.launches import CpuSchedule, Launch
from hisui.targets.cpu.compiler import emit
from smil2freia.driver.native import Code
from smil2freia.fusion.lowering import lower
from smil2freia.ir.graph import Node
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.statements import Program
from smil2freia.targets.c.program import c_source


class Version(NamedTuple):
    """A kernel's code for one depth and one instruction set."""

    kernel: Kernel
    name: str
    depth: int
    isa: str

    @property
    def symbol(self) -> str:
        return f"{self.name}_{self.depth}_{self.isa}"

    def launches(self, images: Iterable[tuple[Node, str]] = ()) -> list[Launch]:
        """Return the schedule of each pass over the image, with these names for its nodes."""
        return list(self._schedule(images).launches.values())

    def source(self) -> str:
        return emit(self._schedule(), self.symbol).source

    def _schedule(self, images: Iterable[tuple[Node, str]] = ()) -> CpuSchedule:
        function = lower(self.kernel, self.depth, self.name, images)
        return schedule_for_cpu(function, ISAS[self.isa][0])


def definitions(versions: list[Version]) -> Iterator[str]:
    """Yield the C that declares these versions, and a `smil_kernel` for each kernel."""
    yield from (f"smil_code {each.symbol};" for each in versions)
    for kernel, name in dict.fromkeys(each[:2] for each in versions):
        yield f"static const smil_version {name}_versions[] = {{"
        for each in (each for each in versions if each.name == name):
            yield f'    {{{each.depth}, "{each.isa}", {each.symbol}}},'
        yield "    {0, NULL, NULL}};"
        counts = len(kernel.outputs), len(kernel.inputs), kernel.parameters, len(kernel.measures)
        members = ", ".join([*map(str, counts), f"{name}_versions"])
        yield f"static const smil_kernel {name} = {{{members}}};"


@deep_recursion()
def fused_code(program: Program, isas: Sequence[str], others: Sequence[str] = ()) -> Code:
    """Return the program, with each kernel for each instruction set, from narrow to wide.

    `others` are lines of C that define the kernels that have another launcher.
    """
    versions = [
        Version(kernel, name, depth, isa)
        for kernel, name in program.kernel_names().items()
        if kernel.launcher == Kernel.launcher
        for depth in kernel.depths
        for isa in isas
    ]
    sources = [(each.isa, each.source() + "#undef VSOC_SIMD_TARGET\n") for each in versions]
    return Code(c_source(program, [*others, *definitions(versions)]), sources)
