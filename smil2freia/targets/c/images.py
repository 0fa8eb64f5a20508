"""Prints the statements on images as C."""

from __future__ import annotations

import textwrap

from smil2freia.ir.graph import Format, Node
from smil2freia.ir.scalars import Const, Op, Type, Var, const, vars_in
from smil2freia.ir.statements import (
    Apply,
    Create,
    Launch,
    Load,
    Measure,
    Reserve,
    Resize,
    Save,
    Statement,
    Swap,
)
from smil2freia.ops.primitives import Library, Primitive
from smil2freia.targets.c import syntax
from smil2freia.targets.c.code import Code


def write(code: Code, statement: Statement) -> None:
    c = code.c
    match statement:
        case Create(target, format):
            code.store(
                target, f"freia_common_create_data({', '.join(map(c, format))})", is_new=True
            )
        case Reserve(target, format):
            models = [var for var in vars_in([format.width]) if var.type is Type.IMAGE]
            if models and format == Format.of(models[0]):
                code.call("smil_reserve", f"&{c(target)}", c(models[0]))
            else:
                code.call("smil_reserve_as", f"&{c(target)}", *map(c, format))
        case Resize(image, width, height):
            code.call("smil_resize", c(image), c(width), c(height))
        case Swap(first, second):
            code.call("smil_swap", f"&{c(first)}", f"&{c(second)}")
        case Apply(_, output, inputs):
            _checked(
                code, statement.primitive, c(output), *map(c, inputs), *_parameters(code, statement)
            )
        case Measure(target, _, image, parameters):
            function = statement.primitive
            is_narrow = function.library is Library.FREIA
            result = code.extra("measure", "int32_t ", "0") if is_narrow else c(target)
            _checked(code, function, _image(code, image), *map(c, parameters), f"&{result}")
            if result != c(target):
                code.store(target, result)
        case Launch():
            _launch(code, statement)
        case Load():
            _load(code, statement)
        case Save(image, path, Var() as status):
            code.store(status, f"smil_write({_image(code, image)}, {c(path)})")
        case Save(image, path, None):
            name, file = _image(code, image), "&" + code.extra("fdout", "freia_dataio ")
            sizes = (f"{name}->{each}" for each in ("width", "height", "bpp"))
            code.call("freia_common_open_output_file", file, c(path), *sizes)
            code.call("freia_common_tx_image", name, file)
            code.call("freia_common_close_output", file)
        case _:
            raise AssertionError(f"no pass has lowered {statement}")


def _launch(code: Code, launch: Launch) -> None:
    lists = {
        "freia_data2d *": (_image(code, e) for e in (*launch.outputs, *launch.inputs)),
        "long long ": map(code.c, launch.parameters),
        "long long *": (f"&{code.c(each)}" for each in launch.results),
    }
    texts = {kind: ", ".join(items) for kind, items in lists.items()}
    for line in syntax.comment(textwrap.fill(launch.kernel.summary(), 80)):
        code.line(line)
    code.call(
        launch.kernel.launcher,
        f"&{code.file.kernels[launch.kernel]}",
        code.c(launch.depth),
        *(f"({kind}[]){{{text}}}" if text else "NULL" for kind, text in texts.items()),
        start="smil_check(",
        end=");",
    )


def _image(code: Code, node: Node) -> str:
    return code.c(node.parameters[0])


def _checked(code: Code, function: Primitive, *arguments: str) -> None:
    """Write a call whose failure stops the program. FREIA's own are macros that do so already."""
    if function.library is Library.FREIA:
        code.call(function.name, *arguments)
    else:
        code.call(function.name, *arguments, start="smil_check(", end=");")


def _parameters(code: Code, call: Apply) -> list[str]:
    match call.parameters:
        case (Op("kernel", (Const() as shape,)), *others, Const(size, _, None)) if (
            call.primitive.takes_sized_kernel
        ):
            name = code.kernel(shape, size)
            return [name, *map(code.c, others), f"{name}_s"]
    return [code.c(each) for each in call.parameters]


def _load(code: Code, load: Load) -> None:
    c, image = code.c, load.target or load.into
    assert image
    if load.status or load.bpp != const(0):
        in_place = c(const(load.into is not None))
        read = f"smil_read(&{c(image)}, {c(load.path)}, {c(load.bpp)}, {in_place})"
        if load.status:
            code.store(load.status, read)
        else:
            code.line(f"if ({read} < 0) smil_check(FREIA_TRANSMIT_ERROR);")
        return
    file = code.extra("fdin", "freia_dataio ")
    code.call("freia_common_open_input_file", f"&{file}", c(load.path))
    code.store(
        image,
        f"freia_common_create_data({file}.framebpp, {file}.framewidth, {file}.frameheight)",
        is_new=True,
    )
    code.call("freia_common_rx_image", c(image), f"&{file}")
    code.call("freia_common_close_input", f"&{file}")
