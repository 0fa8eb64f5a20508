"""What the optimiser has done to a script, in words."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hisui.schedule.cpu.launches import Launch as Group
from hisui.schedule.cpu.notes import notes
from smil2freia.driver import native
from smil2freia.fusion.groups import Fusion
from smil2freia.ir.graph import images_in, known
from smil2freia.ir.kernels import Kernel, plain_name
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import (
    Apply,
    Bind,
    Body,
    Call,
    Create,
    For,
    Launch,
    Load,
    Measure,
    Program,
    Reserve,
    Statement,
    Swap,
)
from smil2freia.passes.recipes import works_in_place
from smil2freia.passes.report import FAMILIES, Report
from smil2freia.targets.c.program import kernel_names
from smil2freia.targets.fused.kernels import Version
from smil2freia.targets.gpu import kernels as opencl

# How many erosions, dilations and differences a composed call has in it.
_PARTS = {
    "open_tophat": 3,
    "close_tophat": 3,
    "gradient": 3,
    "cipo_open": 2,
    "cipo_close": 2,
    "regional": 2,
}


class Counts(NamedTuple):
    operators: int
    buffers: int


def _executed(body: Body, times: int = 1) -> Iterator[tuple[Statement, int]]:
    """With how often each runs. A loop of unknown length counts once, as does each branch."""
    for statement in body:
        yield statement, times
        turns = 1
        if isinstance(statement, For):
            bounds = [known(each) for each in (statement.start, statement.stop, statement.step)]
            start, stop, step = (each or 0 for each in bounds)
            turns = 1 if None in bounds else max(0, -((start - stop) // step))
        bodies = [statement.function.body] if isinstance(statement, Call) else statement.bodies()
        for inner in bodies:
            yield from _executed(inner, times * turns)


def _parts(function: str) -> int:
    return next((count for name, count in _PARTS.items() if name in function), 1)


def counts(program: Program) -> Counts:
    operators, buffers = 0, set()
    for statement, times in _executed(program.entry.body):
        if isinstance(statement, Apply | Measure):
            operators += times * _parts(statement.function)
        if not isinstance(statement, Bind | Call | Swap):
            buffers |= {var for var in statement.writes() if var.type is Type.IMAGE}
    return Counts(operators, len(buffers))


def helpers(program: Program) -> list[str]:
    """The functions that a FREIA back end does not have."""
    calls = (
        each.function
        for each, _ in _executed(program.entry.body)
        if isinstance(each, Apply | Measure)
    )
    return sorted({name for name in calls if name.startswith("smil_engine_")})


def explanation(plain: Program, optimised: tuple[Program, Report] | None) -> str:
    columns = {"-O0": plain} | ({"optimised": optimised[0]} if optimised else {})
    lines = [f"{plain.file}", "", f"{'':12}" + "".join(f"{title:>11}" for title in columns)]
    figures = [counts(each) for each in columns.values()]
    for index, name in enumerate(Counts._fields):
        lines.append(f"{name:12}" + "".join(f"{each[index]:11}" for each in figures))
    if optimised:
        applied = [
            (family, name, n)
            for family, names in FAMILIES.items()
            for name in names
            if (n := optimised[1].rewrites[name])
        ]
        lines += ["", "Rewrites:" if applied else "No rewrite applies."]
        lines += [f"{times:6}  {name} ({family})" for family, name, times in applied]
    lines.append("")
    for title, program in columns.items():
        called = ", ".join(helpers(program)) or "none; only FREIA is called"
        lines.append(f"Helpers of smil-freia.h, {title}: {called}")
    return "\n".join(lines)


def _launch_lines(launch: Launch, name: str, target: str) -> Iterator[str]:
    kernel = launch.kernel
    title = f"{name.removeprefix('smil_').replace('_', ' ').capitalize()}: {kernel.summary()}"
    yield textwrap.fill(title, 100, subsequent_indent="    ")
    for verb, images in (("reads", launch.inputs), ("writes", launch.outputs)):
        if images:
            yield f"  {verb} {', '.join(each.name for each in images_in(images))}"
    if kernel.parameters:
        yield f"  takes {', '.join(map(repr, launch.parameters))}"
    if len(kernel.depths) > 1:
        yield "  has code for 8 bits, shown here, and for 16"
    if target == "opencl":
        yield from (f"  {line}" for line in opencl.kernel_lines(kernel, name))
        return
    for group in _groups(kernel):
        yield f"  {group.kind}, which moves {_bytes_moved(group)} byte(s) a pixel"
        stages = Counter(f"{each.kind}: {'; '.join(notes(each))}" for each in group.members)
        for text, count in (stages + Counter(notes(group))).items():
            yield f"    {count} x {text}" if count > 1 else f"    {text}"


@cache
def _groups(kernel: Kernel) -> list[Group]:
    return Version(kernel, "kernel", 8, native.this_isa()).launches()


def _bytes_moved(group: Group) -> int:
    return group.workload.bytes if group.workload else 0


def _traffic(program: Program) -> int:
    """Bytes for each pixel, if every call read and wrote its images once."""
    total, sizes = 0, defaultdict[Var, int](lambda: 1)
    for statement, times in _executed(program.entry.body):
        match statement:
            case Create(target, format) | Reserve(target, format):
                sizes[target] = (known(format.bpp) or 8) // 8
            case Load(Var() as target, bpp=bpp):
                sizes[target] = (known(bpp) or 8) // 8
            case Apply(function, output, inputs):
                read = {*inputs, *[output] * works_in_place(function)}
                moved = sum(sizes[each] for each in (output, *read))
                total += times * _parts(function) * moved
            case Measure():
                total += times * sum(sizes[each] for each in images_in(statement.operands()))
            case Launch(kernel):
                total += times * sum(map(_bytes_moved, _groups(kernel)))
    return total


def kernels_of(program: Program, fusion: Fusion, target: str = "fused") -> str:
    """What a target with kernels makes of the optimised program."""
    launches = [each for each, _ in _executed(program.entry.body) if isinstance(each, Launch)]
    launches = [each for each in launches if each.kernel.launcher == Kernel.launcher]
    calls, buffers = counts(program)
    lines = [f"Fused: {len(launches)} launch(es), {calls} operator(s) called, {buffers} buffer(s)"]
    lines += opencl.device_lines() if target == "opencl" else ()
    for kernel, name in kernel_names(program).items():
        for launch in [each for each in launches if each.kernel == kernel][:1]:
            lines += ["", *_launch_lines(launch, name, target)]
    lines += ["", "Calls, on the host:" if target == "opencl" else "Calls:"] * bool(fusion.calls)
    lines += [f"{n:6}  {plain_name(op)}: {reason}" for (op, reason), n in fusion.calls.items()]
    return "\n".join(lines)


def traffic_of(fused: Program, unfused: Program) -> str:
    ours, theirs = _traffic(fused), _traffic(unfused)
    return f"Predicted memory traffic: {ours} byte(s) a pixel; {theirs} without kernels"
