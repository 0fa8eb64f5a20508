"""Checks the rules of the IR that passes and printers rely on.

A variable is assigned on some path before it is read. A jump goes to the end of a block or a loop
around it. Types agree, and calls and launches have the operands that their callees take. Images are
graphs before the program is lowered, and calls on buffers afterwards.
"""

from __future__ import annotations

from collections.abc import Iterable

from smil2freia.ir import statements as s
from smil2freia.ir.graph import Node, images_in
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.scalars import Expr, Type, Var, vars_in

_BEFORE_LOWERING = (s.Define, s.Write)
_AFTER_LOWERING = (s.Create, s.Reserve, s.Resize, s.Swap, s.Apply, s.Launch)


class InvalidIR(AssertionError):
    """The compiler has broken a rule of its IR. No script is to blame."""


@deep_recursion()
def verify(program: s.Program, *, is_lowered: bool) -> None:
    """Raise InvalidIR at the first rule that the program breaks."""
    shared = program.globals()
    for index, function in enumerate(program.functions):
        try:
            _Verifier(function, set(program.functions[:index]), shared, is_lowered).check()
        except InvalidIR as error:
            raise InvalidIR(f"in `{function.name}`, {error}") from None


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise InvalidIR(problem)


def _require_type(kind: Type, *values: Expr | None) -> None:
    for each in values:
        if each is not None and each.type is not kind:
            raise InvalidIR(f"`{each!r}` is {each.type.value}, where {kind.value} is needed")


def _types(values: Iterable[Expr]) -> list[Type]:
    return [each.type for each in values]


class _Verifier:
    def __init__(
        self, function: s.Function, callees: set[s.Function], shared: set[Var], is_lowered: bool
    ) -> None:
        self._function, self._callees, self._is_lowered = function, callees, is_lowered
        self._assigned = {*function.parameters, *shared}
        self._open_labels: set[s.Label] = set()
        self._all_labels: set[s.Label] = set()
        self._statements: set[s.Statement] = set()

    def check(self) -> None:
        self._check_body(self._function.body)
        self._check_reads(vars_in(self._function.results))

    def _check_reads(self, variables: Iterable[Var]) -> None:
        if missing := sorted(var.name for var in variables if var not in self._assigned):
            raise InvalidIR(f"`{missing[0]}` is read before anything assigns it")

    def _check_body(self, body: s.Body) -> None:
        for statement in body:
            # Analyses keep their facts by statement.
            _require(statement not in self._statements, "one statement is in two places")
            self._statements.add(statement)
            self._check_form(statement)
            self._check_types(statement)
            if not isinstance(statement, s.Swap):  # either side may be without an image
                self._check_reads(statement.reads())
            self._assigned.update(statement.writes())
            self._check_control(statement)

    def _check_form(self, statement: s.Statement) -> None:
        name = type(statement).__name__
        if not self._is_lowered:
            _require(not isinstance(statement, _AFTER_LOWERING), f"{name} comes before lowering")
            return
        _require(not isinstance(statement, _BEFORE_LOWERING), f"{name} is left after lowering")
        nodes = [each for each in statement.operands() if isinstance(each, Node)]
        _require(all(each.var for each in nodes), f"{name} still has a graph after lowering")

    def _check_control(self, statement: s.Statement) -> None:
        match statement:
            case s.Leave(label):
                _require(label in self._open_labels, "a jump is outside its block")
            case s.If(_, body, otherwise):
                self._check_body(body)
                self._check_body(otherwise)
            case s.Block(label, body) | s.Loop(label, body) | s.For(label, body=body):
                _require(label not in self._all_labels, "two blocks have one label")
                self._all_labels.add(label)
                if not isinstance(statement, s.Block):  # an earlier iteration may have assigned
                    self._assigned.update(var for each in s.walk(body) for var in each.writes())
                self._open_labels.add(label)
                self._check_body(body)
                self._open_labels.remove(label)

    def _check_types(self, statement: s.Statement) -> None:
        match statement:
            case s.Assign(target, value):
                _require(target.type is not Type.IMAGE, f"the image `{target}` is in an Assign")
                _require_type(target.type, value)
            case s.Compose(target):
                _require_type(Type.STR, target)
            case s.If(condition) | s.Require(condition):
                _require_type(Type.BOOL, condition)
            case s.Exit(code):
                _require_type(Type.INT, code)
            case s.For(_, target, start, stop, step):
                _require_type(Type.INT, target, start, stop, step)
            case s.Bind(first, second) | s.Swap(first, second):
                _require_type(Type.IMAGE, first, second)
            case s.Define(image) | s.Write(image) | s.Resize(image):
                _require_type(Type.IMAGE, image)
            case s.Create(image, format) | s.Reserve(image, format):
                _require_type(Type.IMAGE, image)
                _require_type(Type.INT, *format)
            case s.Apply(_, output, inputs):
                _require_type(Type.IMAGE, output, *inputs)
            case s.Load(target, into, path, bpp, status):
                _require((target is None) != (into is None), "a Load needs exactly one image")
                _require_type(Type.IMAGE, target, into)
                _require_type(Type.STR, path)
                _require_type(Type.INT, bpp, status)
            case s.Save(_, path, status):
                _require_type(Type.STR, path)
                _require_type(Type.INT, status)
            case s.Call():
                self._check_call(statement)
            case s.Launch():
                _check_launch(statement)

    def _check_call(self, call: s.Call) -> None:
        callee = call.function
        _require(callee in self._callees, f"`{callee.name}` does not come before its caller")
        _require(
            _types(call.arguments) == _types(callee.parameters)
            and _types(call.results) == _types(callee.results),
            f"a call does not match the parameters and results of `{callee.name}`",
        )


def _check_launch(launch: s.Launch) -> None:
    kernel = launch.kernel
    given = len(launch.inputs), len(launch.parameters), len(launch.outputs), len(launch.results)
    taken = len(kernel.inputs), kernel.parameters, len(kernel.outputs), len(kernel.measures)
    _require(given == taken, "a launch does not match its kernel")
    outputs = images_in(launch.outputs)
    _require(
        len(set(outputs) - set(images_in(launch.inputs))) == len(outputs),
        "a launch's output shares a buffer with another of its images",
    )
