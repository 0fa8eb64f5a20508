"""Prints a whole C file: what the functions share, and then the functions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath

from smil2freia import smil
from smil2freia.ir.graph import Node
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.scalars import Const, Expr, Type, Var, parts, vars_in
from smil2freia.ir.statements import Assign, Call, Compose, Program, walk
from smil2freia.ops.shapes import Shape, kernel_entries, plain_shape
from smil2freia.smil._elements import shape_of
from smil2freia.targets.c import syntax
from smil2freia.targets.c.code import Shared
from smil2freia.targets.c.function import FunctionWriter, declaration
from smil2freia.targets.naming import Namer

_FORMAT = 2  # smil-freia.h knows which it can build
_STOCK = {
    kernel_entries(shape_of(kind())): f"SMILTOFREIA_{kind.__name__.upper()}"
    for kind in (smil.SquSE, smil.SquSE0, smil.CrossSE, smil.HorizSE, smil.VertSE, smil.HexSE)
}


def _numbers(values: tuple[int, ...] | list[int]) -> str:
    return "{" + ", ".join(map(str, values or [0])) + "}"


class _File(Shared):
    def __init__(self, program: Program) -> None:
        self.program, self.namer = program, Namer(syntax.is_reserved)
        self.globals = sorted(program.globals(), key=lambda var: var.serial)
        self.counted = _counted_strings(program)
        self.kernels = program.kernel_names()
        self.definitions: list[str] = []
        self._elements: dict[object, str] = {}
        for function in program.functions[:-1]:
            self.namer(function, function.name)
        for statement in (each for function in program.functions for each in walk(function.body)):
            exprs: list[Expr] = [e for e in statement.operands() if not isinstance(e, Node)]
            for part in (part for expr in exprs for part in parts(expr)):
                if isinstance(part, Const) and part.label:
                    self.namer(part.label, part.label)
        for var in self.globals:
            self.namer(var, var.name)

    def _define(self, line: str) -> None:
        if line not in self.definitions:
            self.definitions.append(line)

    def constant(self, constant: Const) -> str:
        if constant.label is None:
            return self._shape(constant.value)
        name, value = self.namer(constant.label, constant.label), syntax.literal(constant.value)
        kind = f"char {name}[]" if constant.type is Type.STR else syntax.TYPES[constant.type] + name
        self._define(f"static const {kind} = {value};")
        return name

    def _shape(self, shape: Shape) -> str:
        name = self._elements.setdefault(shape, f"e{len(self._elements)}")
        offsets = _numbers([each for point in shape.points for each in point])
        parts = f"NULL, {name}_offsets, {len(shape.points)}, {6 if shape.odd else 8}"
        self._define(f"static const int32_t {name}_offsets[] = {offsets};")
        kernel = _numbers(kernel_entries(shape))
        self._define(f"static const smil_shape {name}_shape = {{{parts}, {kernel}}};")
        return f"&{name}_shape"

    def element(self, shape: Shape, size: int | None) -> tuple[str, list[str]]:
        key, entries = (plain_shape(shape), size), kernel_entries(shape)
        if key in self._elements:
            return self._elements[key], []
        name = self._elements[key] = f"e{len(self._elements)}"
        macros = [
            f"#define {name} {_STOCK.get(entries) or f'((const int32_t[]){_numbers(entries)})'}"
        ]
        if size is not None:
            macros.append(f"#define {name}_s {size}")
        return name, macros


def _counted_strings(program: Program) -> set[Var]:
    """Return the variables that may hold a string that was made at run time."""
    statements = [each for function in program.functions for each in walk(function.body)]
    counted = {
        var for each in statements if isinstance(each, Compose | Call) for var in each.writes()
    }
    counted |= {var for function in program.functions for var in function.parameters}
    counted = {var for var in counted if var.type is Type.STR}
    copies = [
        each for each in statements if isinstance(each, Assign) and each.target.type is Type.STR
    ]
    while more := {e.target for e in copies if vars_in([e.value]) & counted} - counted:
        counted |= more
    return counted


@deep_recursion()
def c_source(program: Program, kernels: Sequence[str] = ()) -> str:
    """Return the program's C. `kernels` are the target's lines that define each of its kernels."""
    file = _File(program)
    functions = [FunctionWriter(file, function).lines() for function in program.functions]
    name = PurePath(program.file).name
    head = [
        *syntax.comment(f"Compiled from {name} by smil2freia."),
        f"#define SMIL_PROGRAM {syntax.string(name)}",
        f"#define SMIL_FORMAT {_FORMAT}",
        *(() if program.is_script else ("#define SMIL_HOSTED",)),
        '#include "freia.h"',
        '#include "smil-freia.h"',
        *(['#include "smil-kernel.h"'] if kernels else ()),
    ]
    statics = [f"static {declaration(var, file.namer(var, var.name))}" for var in file.globals]
    sections = (head, kernels, file.definitions, statics, *functions)
    return "\n".join("".join(f"{line}\n" for line in each) for each in sections if each)
