"""Checks the rules of the stage IR, which every front end and every pass must keep."""

from __future__ import annotations

from collections.abc import Iterable, Set

from hisui.ir import statements as s
from hisui.ir.arithmetic import COMPARISONS
from hisui.ir.exprs import Buffer, Expr, Name, name_text, postorder
from hisui.ir.types import BOOL, I32, Type


class InvalidIR(AssertionError):
    """A fault of the compiler, and never of the user's program."""


def verify(function: s.Function) -> None:
    """Raise InvalidIR at the first rule that the function breaks."""
    _Verifier(function).run()


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidIR(problem)


def _require_type(values: Iterable[Expr], kind: Type, role: str) -> None:
    for each in values:
        _require(each.type is kind, f"{role} is {each.type}, not {kind}")


class _Verifier:
    def __init__(self, function: s.Function) -> None:
        self._function = function
        self._counters = set(s.counters_in(function.body))
        self._written = {*function.inputs, *s.written_in(function.body)}
        self._checked: set[Expr] = set()

    def run(self) -> None:
        function = self._function
        by_text: dict[str, Name] = {}
        for name in (*self._written, *self._counters, *s.read_in(function.body)):
            is_unique = by_text.setdefault(name_text(name), name) == name
            _require(is_unique, f"two variables are called {name_text(name)}")
        for name in self._written.intersection(self._counters):
            raise InvalidIR(f"the counter {name_text(name)} is assigned")
        self._body(function.body, frozenset(), may_break=False, in_stage=False)
        for group in (each for each in s.walk(function.body) if isinstance(each, s.Group)):
            self._group(group)

    def _body(self, body: s.Body, counters: Set[Expr], may_break: bool, in_stage: bool) -> None:
        released: set[Name] = set()
        for statement in body:
            for name in statement.reads():
                self._read(name, counters)
            if released:
                parts = s.walk([statement])
                released -= {each.buffer for each in parts if isinstance(each, s.Defines)}
                for name in released & s.read_in([statement]):
                    raise InvalidIR(f"{name_text(name)} is read after its release")
            for node in postorder(statement.exprs(), self._checked):
                _check_node(node)
                self._checked.add(node)
            _check_statement(statement)
            match statement:
                case s.Release(buffer):
                    released.add(buffer)
                case s.Break():
                    _require(may_break, "a break stands outside any loop")
                case s.For():
                    self._body(statement.body, counters | {statement.index}, True, in_stage)
                case s.Loop():
                    self._body(statement.body, counters, True, in_stage)
                case s.Stage():
                    _require(not in_stage, "a stage stands inside another")
                    self._body(statement.body, counters | {statement.x, statement.y}, False, True)
                case s.If():
                    self._body(statement.body, counters, may_break, in_stage)
                    self._body(statement.otherwise, counters, may_break, in_stage)
                case s.Group():
                    self._body(statement.body, counters, False, in_stage)

    def _read(self, name: Name, counters: Set[Expr]) -> None:
        if name in self._counters:
            _require(name in counters, f"the counter {name_text(name)} is read outside its loop")
        else:
            _require(name in self._written, f"{name_text(name)} is read, but never written")

    def _group(self, group: s.Group) -> None:
        is_plain = all(isinstance(each, s.Allocate | s.Stage) for each in group.body)
        _require(is_plain, "a group holds more than allocations and stages")
        inside = set(group.descendants)
        outside = (each for each in s.walk(self._function.body) if each not in inside)
        used = set(self._function.outputs).union(*(each.reads() for each in outside))
        for buffer in group.own:
            _require(buffer not in used, f"{buffer} is used outside its group")


def _check_node(node: Expr) -> None:
    args = node.args
    match node.op:
        case "read":
            buffer = node.data.buffer
            _require_type(args[:2], I32, f"an index into {buffer}")
            _require_type([node, *args[2:]], buffer.type, f"a pixel of {buffer}")
            _require(node.data.channel < buffer.channels, f"{buffer} lacks a channel that is read")
            has_constant = len(args) == 3
            is_matched = has_constant == (node.data.border == "constant")
            _require(is_matched, f"a read of {buffer} and its border disagree about the constant")
        case "inside":
            _require_type(args, I32, f"an index into {node.data}")
        case "select":
            _require_type(args[:1], BOOL, "a condition")
            _require_type(args[1:], node.type, "an arm of a select")
        case op if op in COMPARISONS:
            _require_type(args, args[0].type, f"an operand of {op}")
        case op if op not in ("cast", "sat", "bits", "truncate"):
            _require_type(args, node.type, f"an operand of {op}")


def _check_statement(statement: s.Statement) -> None:
    match statement:
        case s.Assign(target, value):
            _require(target.op == "var", "an assignment's target is no variable")
            _require_type([value], target.type, f"the value of {name_text(target)}")
        case s.Check(condition) | s.If(condition):
            _require_type([condition], BOOL, "a condition")
        case s.For():
            _require_type(statement.exprs(), statement.index.type, "a loop's bound")
        case s.Stage() | s.Allocate():
            _require_type(statement.exprs(), I32, "a size")
        case s.Share(buffer, source):
            _require(_pixel(buffer) == _pixel(source), f"{buffer} and {source} differ in type")
        case s.Store(buffer):
            _require_type([statement.x, statement.y], I32, f"an index into {buffer}")
            _require_type(statement.values, buffer.type, f"a pixel of {buffer}")
            is_whole = len(statement.values) == buffer.channels
            _require(is_whole, f"a store to {buffer} has the wrong number of channels")
        case s.Append(buffer, values):
            _require_type(values, buffer.type, f"an element of {buffer}")


def _pixel(buffer: Buffer) -> tuple[Type, int]:
    return buffer.type, buffer.channels
