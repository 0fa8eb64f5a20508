"""Operators that run as one: a closed graph over images of one size, which knows no target.

    input         the n-th image that the kernel is given: (n)
    parameter     a scalar `Op`, the n-th number that it is given; these are values of pixels

A node's depth is a constant or DEPTH, which is the one depth that a kernel may learn at run time.
Equal kernels are equal objects, wherever in a program they come from.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from smil2freia.ir.graph import Node, ordered
from smil2freia.ir.scalars import Op, Type
from smil2freia.ops import measures
from smil2freia.ops.primitives import Primitive

DEPTH = Op("depth", (), Type.INT)
LEAST, GREATEST, VOLUME = measures.LEAST.name, measures.GREATEST.name, measures.VOLUME.name
INPUT = Primitive("input", inputs=0).name
MEASURES = (LEAST, GREATEST, VOLUME)
RESULT = Primitive("kernel result", inputs=0).name
"""In a program's graph, this is the operator of an image that a launch fills."""


def plain_name(operator: str) -> str:
    """Return the name that people are shown for an operator or a C function."""
    for prefix in ("freia_", "aipo_", "ecipo_", "cipo_", "common_", "smil_", "engine_"):
        operator = operator.removeprefix(prefix)
    return operator.removesuffix("_generic_8c")


@dataclass(frozen=True)
class Kernel:
    """A graph of operators that runs as one. `parameters` counts the numbers that it takes."""

    inputs: tuple[Node, ...]
    parameters: int
    outputs: tuple[Node, ...]
    measures: tuple[Node, ...]
    """Nodes whose operator is among the MEASURES."""
    launcher: ClassVar[str] = "freia_kernel_launch"
    """The C function that runs it."""

    def operators(self) -> list[Node]:
        """List its operators, each after its inputs."""
        return [node for node in ordered((*self.outputs, *self.measures)) if node.inputs]

    def summary(self) -> str:
        """Return the names of its operators, each with its count."""
        counts = Counter(plain_name(node.op) for node in self.operators())
        return ", ".join(f"{n} x {name}" if n > 1 else name for name, n in counts.items())

    @property
    def depths(self) -> tuple[int, ...]:
        """The values of DEPTH that need code of their own."""
        nodes = (*self.inputs, *self.operators())
        return (8, 16) if any(node.format.bpp == DEPTH for node in nodes) else (8,)
