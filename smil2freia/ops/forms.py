"""The record of an operator: a function of SMIL, with one or more forms.

A form is a Python function. It takes an `Evaluator` and then SMIL's arguments, whose annotations
say what kind each is. The caller picks the first form that suits its arguments, and checks their
types, sizes and ranges, so the body only computes. An image that the body returns is written to
the parameter `out`, or is the call's result if there is no such parameter.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple, TypeAlias

from smil2freia.ops.arrays import Pixels
from smil2freia.ops.shapes import Shape
from vsoc.support.properties import cached_property


class Role(Enum):
    """What an argument is for. The aliases below describe each."""

    INPUT = auto()
    OUTPUT = auto()
    CANVAS = auto()
    HANDLE = auto()
    VALUE = auto()
    OPERAND = auto()
    INT = auto()
    COUNT = auto()
    FLOAT = auto()
    BOOL = auto()
    STR = auto()
    FILE_NAME = auto()
    ELEMENT = auto()
    ELEMENT_OR_SIZE = auto()
    PAIRS = auto()
    WEIGHTS = auto()
    OBJECT = auto()


class Kind(NamedTuple):
    role: Role
    group: int = 0
    """The images and pixel values of a call that are in one group must have one pixel type."""
    accepts: type = object
    """The class of an OBJECT, which is handed on as it is. Compiled programs have none."""


In: TypeAlias = Annotated[Pixels, Kind(Role.INPUT)]
"""An image that is read. All inputs of a call have one size."""
Out: TypeAlias = Annotated[Pixels, Kind(Role.OUTPUT)]
"""An image that is overwritten, and takes the size of the inputs."""
Canvas: TypeAlias = Annotated[Pixels, Kind(Role.CANVAS)]
"""An image that keeps its size, and the pixels that are not written."""
Value: TypeAlias = Annotated[int, Kind(Role.VALUE)]
"""A number that fits the pixel type."""
Operand: TypeAlias = Annotated[Pixels | int, Kind(Role.OPERAND)]
"""An input or a value."""

# These may have another pixel type than those above.
In2: TypeAlias = Annotated[Pixels, Kind(Role.INPUT, group=1)]
Out2: TypeAlias = Annotated[Pixels, Kind(Role.OUTPUT, group=1)]
Canvas2: TypeAlias = Annotated[Pixels, Kind(Role.CANVAS, group=1)]
Value2: TypeAlias = Annotated[int, Kind(Role.VALUE, group=1)]
Operand2: TypeAlias = Annotated[Pixels | int, Kind(Role.OPERAND, group=1)]

Handle: TypeAlias = Annotated[Any, Kind(Role.HANDLE)]
"""An image as an object, unchecked, for the evaluator's methods that may resize it."""
Count: TypeAlias = Annotated[int, Kind(Role.COUNT)]
"""A number from 0 to MAX_SIZE. A plain `int` has 32 bits and a sign."""
FileName: TypeAlias = Annotated[str, Kind(Role.FILE_NAME)]
SE: TypeAlias = Annotated[Shape, Kind(Role.ELEMENT)]
"""A structuring element that is not empty."""
SEOrSize: TypeAlias = Annotated[Shape, Kind(Role.ELEMENT_OR_SIZE)]
"""An element, or a size for the default element."""
Pairs: TypeAlias = Annotated[list[tuple[Shape, Shape]], Kind(Role.PAIRS)]
"""The foreground and background elements of a hit-or-miss transform."""
Weights: TypeAlias = Annotated[Sequence[float], Kind(Role.WEIGHTS)]
Table: TypeAlias = Annotated[Mapping[Any, Any], Kind(Role.OBJECT, accepts=Mapping)]
"""A dict, whose keys and values the body must check."""
Status: TypeAlias = Annotated[int, "one of the RES_ codes"]

_PLAIN_KINDS = {
    int: Kind(Role.INT),
    float: Kind(Role.FLOAT),
    bool: Kind(Role.BOOL),
    str: Kind(Role.STR),
}

# Defaults that only a call can work out.
DEFAULT_SE: Any = object()
TYPE_MAX: Any = object()
REQUIRED = inspect.Parameter.empty


class Parameter(NamedTuple):
    name: str
    kind: Kind
    default: Any


Body: TypeAlias = Callable[..., Any]


class Form:
    """One way to call an operator.

    With `engine`, the Python API calls that instead of the body, with the same arguments but the
    evaluator. It is for a composition that the engine does in fewer passes. A form that never
    `compiles` gets real arrays, and may use NumPy and the engine as it likes.
    """

    def __init__(self, body: Body, engine: Body | None = None, compiles: bool = True) -> None:
        self.body, self.engine, self._may_compile = body, engine, compiles

    @cached_property
    def _signature(self) -> inspect.Signature:
        """Annotations are read at the first use, which keeps the import quick."""
        return inspect.signature(self.body, eval_str=True)

    @cached_property
    def parameters(self) -> list[Parameter]:
        _, *declared = self._signature.parameters.values()
        return [Parameter(each.name, _kind(each.annotation), each.default) for each in declared]

    @cached_property
    def required(self) -> int:
        """The number of parameters that have no default."""
        return sum(each.default is REQUIRED for each in self.parameters)

    @cached_property
    def out(self) -> int | None:
        """The place of the parameter that gets an image which the body returns."""
        return next((n for n, each in enumerate(self.parameters) if each.name == "out"), None)

    def has(self, *roles: Role) -> bool:
        """Tell whether some parameter has one of these roles."""
        return any(each.kind.role in roles for each in self.parameters)

    @property
    def compiles(self) -> bool:
        return self._may_compile and not self.has(Role.OBJECT)

    @cached_property
    def returns_status(self) -> bool:
        """Whether a failure is a code. A measure or a new image has no room for one."""
        return self.has(Role.OUTPUT, Role.CANVAS) or self._signature.return_annotation is Status

    def usage(self, name: str) -> str:
        names = [each.name for each in self.parameters]
        optional = "".join(f"[, {each}]" for each in names[self.required :])
        return f"{name}({', '.join(names[: self.required])}{optional})"


def _kind(annotation: Any) -> Kind:
    return _PLAIN_KINDS.get(annotation) or annotation.__metadata__[0]


OPERATORS: dict[str, Operator] = {}
"""Each operator, under its name and under each of its aliases."""


class Operator:
    """A function of SMIL. `hint` tells the user what to do about a form that does not compile."""

    def __init__(self, name: str, doc: str, first: Form, hint: str) -> None:
        self.name, self.doc, self.forms, self.hint = name, doc, [first], hint

    def form(self, *, engine: Body | None = None, compiles: bool = True) -> Callable[[Body], Body]:
        """Return a decorator that adds a form, to be tried after the earlier ones."""

        def add(body: Body) -> Body:
            self.forms.append(Form(body, engine, compiles))
            return body

        return add

    def usage(self) -> str:
        return " or ".join(form.usage(self.name) for form in self.forms)

    def advice(self) -> str:
        """Return the hint for a call that suits no form."""
        return f"call it as {self.usage()}"


def operator(
    name: str | None = None,
    doc: str | None = None,
    *,
    aliases: Sequence[str] = (),
    engine: Body | None = None,
    compiles: bool = True,
    hint: str = "smil2freia.smil runs it",
) -> Callable[[Body], Operator]:
    """Return a decorator that defines an operator by its first form.

    The name and the reference's text are the function's own, unless they are given.
    """

    def define(body: Body) -> Operator:
        first = Form(body, engine, compiles)
        defined = Operator(name or body.__name__, doc or body.__doc__ or "", first, hint)
        for each in (defined.name, *aliases):
            assert each not in OPERATORS, f"{each} is defined twice"
            OPERATORS[each] = defined
        return defined

    return define
