"""Prints the host's C for the target `opencl`, and has Hisui write its kernels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from hisui.driver.passes import schedule_for_gpu
from hisui.schedule.gpu.notes import outline
from hisui.targets.gpu.compiler import emit, schedule_program
from hisui.targets.gpu.runtime.device import profile_to_show
from smil2freia.fusion.lowering import lower
from smil2freia.ir.graph import Node
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.scalars import Var
from smil2freia.ir.statements import (
    Apply,
    Launch,
    Load,
    Measure,
    Program,
    Save,
    Statement,
    transform,
)
from smil2freia.ops.freia import COPY
from smil2freia.ops.primitives import Library, Primitive
from smil2freia.targets.c.program import c_source

# The functions of smil-device.h, by which the host says what it needs of an image.
_WILL_READ, _WILL_CHANGE, _FORGET = (
    Primitive(f"smil_{need}", inputs=0, library=Library.RUNTIME)
    for need in ("will_read", "will_change", "forget")
)
_COPY_ANYWHERE = Primitive("smil_copy_anywhere", library=Library.RUNTIME)

_ENTRY = "\nFREIA_API int smil_main(int argc, char **argv) { return main(argc, argv); }\n"


def _need_call(need: Primitive, image: Var | Node) -> Apply:
    """Return the call that tells the device what the host needs of an image."""
    variable = image.var if isinstance(image, Node) else image
    assert variable
    return Apply(need.name, variable, (), ())


def _with_needs(statement: Statement) -> Iterator[Statement]:
    """Yield the statement, with calls that say what it needs of images on the device."""
    match statement:
        case Apply() if statement.primitive is COPY:
            statement = replace(statement, function=_COPY_ANYWHERE.name)
        case Apply(_, output, inputs):
            yield from (_need_call(_WILL_READ, each) for each in inputs)
            yield _need_call(
                _WILL_CHANGE if statement.primitive.works_in_place else _FORGET, output
            )
        case Measure(image=image) | Save(image=image):
            yield _need_call(_WILL_READ, image)
        case Load(target, into, status=status) if loaded := target or into:
            if status is None:  # else the old pixels may stay
                yield from (statement, _need_call(_FORGET, loaded))
                return
            yield _need_call(_WILL_CHANGE, loaded)
    yield statement


@deep_recursion()
def host_source(program: Program) -> str:
    """Return the C of a shared library, which launches kernels by their order in the program."""
    for function in program.functions:  # in place, as calls refer to them
        function.body = transform(function.body, _with_needs)
    names = program.kernel_names().values()
    lines = ["#define freia_kernel_launch smil_launch"]
    lines += (f"static const int {name} = {number};" for number, name in enumerate(names))
    text = c_source(program, lines)
    if program.is_script:
        text += _ENTRY
    return f"#define SMIL_ON_DEVICE\n{text}"


def kernel_prefix(name: str, depth: int) -> str:
    """Return how the names of a fused kernel's OpenCL kernels begin, for one depth of pixels."""
    return f"{name}_{depth}bit"


def kernel_source(program: Program) -> str:
    """Return one OpenCL program with all of the kernels, at each depth."""
    profile, _ = profile_to_show()
    functions = {
        kernel_prefix(name, depth): lower(kernel, depth, name)
        for kernel, name in program.kernel_names().items()
        for depth in kernel.depths
    }
    return emit(schedule_program(functions, profile), profile)


def device_lines() -> list[str]:
    profile, remarks = profile_to_show()
    return [f"For OpenCL on {profile.name}", *remarks]


def kernel_lines(launch: Launch, name: str) -> Iterator[str]:
    """Yield the choices for a fused kernel on pixels of 8 bits."""
    profile, _ = profile_to_show()
    function = lower(launch.kernel, 8, name, launch.names.inside)
    return outline(schedule_for_gpu(function, profile, kernel_prefix(name, 8)))
