"""Checks the rules of the stage IR, which every front end and every pass must keep."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Gather, Name, name_text, names_in, postorder
from hisui.ir.ops import COMMUTATIVE, COMPARISONS, CONVERSIONS, Border, Op
from hisui.ir.types import BOOL, I32, Type


class InvalidIR(AssertionError):
    """A fault of the compiler, and never of the user's program."""


def verify(function: s.Function) -> None:
    """Raise InvalidIR at the first rule that the function breaks."""
    _Verifier(function).run()


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidIR(problem)


def _require_type(values: Iterable[Expr], kind: Type, role: str) -> None:
    for each in values:
        require(each.type is kind, f"{role} is {each.type}, not {kind}")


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
            require(is_unique, f"two variables are called {name_text(name)}")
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
                check_node(node)
                self._checked.add(node)
            check_statement(statement)
            if not in_stage:
                has_gather = any(isinstance(e, Gather) for e in postorder(statement.exprs()))
                require(not has_gather, "a gather stands outside any stage")
            match statement:
                case s.Release(buffer):
                    released.add(buffer)
                case s.Break():
                    require(may_break, "a break stands outside any loop")
                case s.For():
                    self._body(statement.body, counters | {statement.index}, True, in_stage)
                case s.Loop():
                    self._body(statement.body, counters, True, in_stage)
                case s.Stage():
                    require(not in_stage, "a stage stands inside another")
                    _check_gathers(statement)
                    self._body(statement.body, {*counters, *statement.coordinates}, False, True)
                case s.If():
                    self._body(statement.body, counters, may_break, in_stage)
                    self._body(statement.otherwise, counters, may_break, in_stage)
                case s.Group():
                    self._body(statement.body, counters, False, in_stage)

    def _read(self, name: Name, counters: Set[Expr]) -> None:
        if name in self._counters:
            require(name in counters, f"the counter {name_text(name)} is read outside its loop")
        else:
            require(name in self._written, f"{name_text(name)} is read, but never written")

    def _group(self, group: s.Group) -> None:
        is_plain = all(isinstance(each, s.Allocate | s.Stage) for each in group.body)
        require(is_plain, "a group holds more than allocations and stages")
        inside = set(group.descendants)
        outside = (each for each in s.walk(self._function.body) if each not in inside)
        used = set(self._function.outputs).union(*(each.reads() for each in outside))
        for buffer in group.own:
            require(buffer not in used, f"{buffer} is used outside its group")


def check_node(node: Expr) -> None:
    """Check the types of one operation and its operands."""
    args = node.args
    match node.op:
        case Op.READ:
            buffer = node.buffer
            _check_indices(buffer, node.indices)
            _require_type([node, *node.outside], buffer.type, f"a pixel of {buffer}")
            require(node.channel < buffer.channels, f"{buffer} lacks a channel that is read")
            is_matched = bool(node.outside) == (node.border == Border.CONSTANT)
            require(is_matched, f"a read of {buffer} and its border disagree about the constant")
        case Op.INSIDE:
            _check_indices(node.buffer, args)
        case Op.EXTENT:
            require(node.axis < node.buffer.rank, f"{node.buffer} lacks an axis that is measured")
        case Op.SELECT:
            _require_type([node.condition], BOOL, "a condition")
            _require_type(node.arms, node.type, "an arm of a select")
        case op if op in COMPARISONS:
            _require_type(args, args[0].type, f"an operand of {op}")
        case op if op not in CONVERSIONS:
            _require_type(args, node.type, f"an operand of {op}")


def check_statement(statement: s.Statement) -> None:
    """Check the types of a statement's own operands."""
    match statement:
        case s.Assign(target, value):
            require(target.op == Op.VAR, "an assignment's target is no variable")
            _require_type([value], target.type, f"the value of {name_text(target)}")
        case s.Check(condition) | s.If(condition):
            _require_type([condition], BOOL, "a condition")
        case s.For():
            _require_type(statement.exprs(), statement.index.type, "a loop's bound")
            if isinstance(statement, s.Window):
                _check_window(statement)
        case s.Stage(coordinates, bounds):
            require(len(bounds) == 2 * len(coordinates), "a stage lacks the bounds of an axis")
            _require_type([*coordinates, *bounds], I32, "a stage's coordinate or bound")
        case s.Allocate(buffer, sizes):
            _check_indices(buffer, sizes)
        case s.Share(buffer, source):
            require(
                replace(buffer, name=source.name) == source, f"{buffer} and {source} differ in type"
            )
        case s.Store(buffer):
            _check_indices(buffer, statement.indices)
            if isinstance(statement, s.Scatter):
                allowed = (Op.ADD,) if buffer.type.is_real else COMMUTATIVE
                problem = f"a scatter into {buffer} depends on the order of the units"
                require(statement.op in allowed, problem)
            _require_type(statement.values, buffer.type, f"a pixel of {buffer}")
            is_whole = len(statement.values) == buffer.channels
            require(is_whole, f"a store to {buffer} has the wrong number of channels")
        case s.Append(buffer, values):
            _require_type(values, buffer.type, f"an element of {buffer}")


def _check_gathers(stage: s.Stage) -> None:
    changing, axes = s.changing_in(stage), set(range(len(stage.coordinates)))
    for node in (each for each in s.nodes_in(stage.body) if isinstance(each, Gather)):
        gathered, name = node.access.gathered, f"a gather from {node.buffer}"
        is_whole = len(gathered) == node.buffer.rank and axes.issuperset(sum(gathered, ()))
        require(is_whole and node.axes, f"{name} names the wrong axes")
        for axis in node.axes:
            varies = not changing.isdisjoint(names_in([node.indices[axis]]))
            require(varies, f"{name} has an index that is the same for all units")


def _check_window(window: s.Window) -> None:
    body = window.body
    for _ in range(window.rank - 1):
        require(len(body) == 1 and isinstance(body[0], s.For), "a window lacks one of its loops")
        body = s.inner(body[0])
    is_plain = all(isinstance(each, s.Assign | s.If) for each in s.walk(body))
    require(is_plain, "a window does more than compute its terms")
    written = s.written_in(body)
    for accumulator, op in window.updates:
        is_updated = accumulator in written and op in COMMUTATIVE
        require(is_updated, f"a window does not reduce to {accumulator.name}")


def _check_indices(buffer: Buffer, indices: tuple[Expr, ...]) -> None:
    require(len(indices) == buffer.rank, f"{buffer} has {buffer.rank} axes, not {len(indices)}")
    _require_type(indices, I32, f"an index or a size of {buffer}")
