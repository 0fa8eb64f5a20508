"""Each stage's pattern, and which of its recurrences can be split between threads exactly.

A part of a stage can start without its predecessor's result if the update has a form whose effects
compose: a sum, a minimum, a linear function (Jiang et al., as the Hisui paper uses them), or
keeping the best or the last value seen.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from hisui.ir import statements as s
from hisui.ir.exprs import DEPTH, HEIGHT, Buffer, Expr, Name, const, names_in, postorder
from hisui.ir.ops import COMMUTATIVE, Op
from hisui.ir.rename import plain_name
from hisui.ir.types import I32, I64, Number, Type
from vsoc.support.records import value_record


class Form(StrEnum):
    """The ways in which a variable may depend on its last value, beside a COMMUTATIVE operation."""

    SAME = auto()
    LINEAR = auto()
    OTHER = auto()
    APPEND = auto()
    """The form of a list that units add rows to."""


Update = Op | Form


def identity(op: Update, kind: Type) -> Expr:
    """Return the value from which a part of a reduction starts."""
    starts: dict[Update, Number] = {Op.MIN: kind.high, Op.MAX: kind.low, Op.AND: -1}
    return const(starts.get(op, 0), kind)


@value_record
class Choice:
    """Variables that are set together: by a test on the first, or else by the last unit."""

    variables: tuple[Expr, ...]
    test: Expr | None = None


@dataclass(frozen=True)
class Pattern:
    """How a stage's units depend on each other."""

    name: str
    """map, stencil, reduction, scan, scatter or ordered."""
    reason: str = ""
    forms: dict[Expr, Update] = field(default_factory=dict)
    """For each variable: one of COMMUTATIVE, or Form.LINEAR."""
    choices: tuple[Choice, ...] = ()
    arrays: dict[Buffer, Update] = field(default_factory=dict)
    """For each array: one of COMMUTATIVE, or Form.APPEND."""
    uses_running_value: bool = False
    banded: tuple[Buffer, ...] = ()
    """The images to which each of the stage's lines scatters in a band of its own."""

    @property
    def operations(self) -> dict[Expr, Op]:
        """The variables whose form is one of the COMMUTATIVE operations."""
        return {name: form for name, form in self.forms.items() if isinstance(form, Op)}

    @property
    def is_commutative(self) -> bool:
        ops = [*self.forms.values(), *self.arrays.values()]
        return not self.choices and not self.uses_running_value and set(ops) <= set(COMMUTATIVE)


class _Ordered(Exception):
    pass


def classify(stage: s.Stage) -> Pattern:
    """Return a stage's pattern. It assumes remove_dead_code."""
    try:
        pattern = _recurrences(stage)
    except _Ordered as why:
        return Pattern("ordered", str(why))
    if stage.order.axis in (HEIGHT, DEPTH) and not pattern.is_commutative:
        return Pattern("ordered", "its lines run side by side, but a recurrence needs their order")
    scattered = (each.buffer for each in stage.descendants if isinstance(each, s.Scatter))
    if banded := [each for each in scattered if each in stage.carried - stage.arrays]:
        return replace(pattern, name="scatter", banded=tuple(dict.fromkeys(banded)))
    if stage.order != s.Order.ANY or pattern.uses_running_value:
        return replace(pattern, name="scan")
    if pattern.forms or pattern.choices or pattern.arrays:
        return pattern
    nodes = s.nodes_in(stage.body)
    moves = (n for n in nodes if n.op == Op.READ and n.indices != stage.coordinates)
    is_stencil = any(names_in(node.args) & set(stage.coordinates) for node in moves)
    return Pattern("stencil" if is_stencil else "map")


def _recurrences(stage: s.Stage) -> Pattern:
    """Find the form of all that a stage carries between units, or raise _Ordered."""
    written = [name for name in s.written_in(stage.body) if name in stage.carried]
    arrays = {
        name: _array_form(name, stage)
        for name in written
        if isinstance(name, Buffer) and name in stage.arrays
    }
    variables = [name for name in written if isinstance(name, Expr)]
    choices = _choices(stage.body, variables)
    forms, is_used = {}, False
    for variable in variables:
        if any(variable in choice.variables for choice in choices):
            continue
        found, used = dependence(stage.body, variable)
        if other := next(
            (each for each in variables if each is not variable and each in found), None
        ):
            raise _Ordered(
                f"'{plain_name(other)}' depends on the running value of '{plain_name(variable)}'"
            )
        if found[variable] == Form.OTHER or variable.type.is_real:
            how = (
                "is a real that is not just summed"
                if variable.type.is_real
                else "has no exact parallel form"
            )
            raise _Ordered(f"the update of '{plain_name(variable)}' {how}")
        forms[variable] = Op.ADD if found[variable] == Form.SAME else found[variable]
        is_used |= used
    stored = {name for name in written if isinstance(name, Buffer) and name not in arrays}
    if is_used and (
        choices or stage.order != s.Order.ANY or (stored and _stores_in_loop(stage.body))
    ):
        raise _Ordered("it uses a running value together with stored pixels or chosen values")
    return Pattern("reduction", "", forms, choices, arrays, is_used)


def _stores_in_loop(body: s.Body) -> bool:
    loops = (each for each in s.walk(body) if isinstance(each, s.For | s.Loop))
    return any(isinstance(each, s.Store) for each in s.walk(loops))


def _array_form(array: Buffer, stage: s.Stage) -> Update:
    body = stage.body
    ways = {_way_of_writing(each) for each in s.walk(body) if array in each.writes()}
    if array.type.is_real and ways == {Op.ADD}:
        if stage.order != s.Order.ANY:
            why = "this is a scan"
        elif any(each not in stage.arrays or not each.type.is_real for each in stage.carried):
            why = "they depend on what the block changes"  # or they would have their own stage
        else:
            why = "the row alone does not tell where they go (integer terms run in parallel)"
        raise _Ordered(f"the real terms of '{plain_name(array)}' are added in order, and {why}")
    if Form.OTHER in ways and array.type not in (I32, I64):
        problem = f"holds {array.type}, and only int32 and int64 are updated in parallel"
    elif Form.OTHER in ways:
        problem = "is stored to, and not by one operation on the element, such as += or max"
    elif len(ways) > 1:
        problem = f"is updated in several ways ({', '.join(sorted(ways))})"
    elif any(array in names_in(each.exprs()) for each in s.walk(body)):
        problem = "is read while it is updated"
    else:
        return ways.pop()
    raise _Ordered(f"the array '{plain_name(array)}' {problem}")


def _way_of_writing(statement: s.Statement) -> Update:
    if isinstance(statement, s.Scatter):
        return statement.op
    return Form.APPEND if isinstance(statement, s.Append) else Form.OTHER


def _choices(body: s.Body, variables: list[Expr]) -> tuple[Choice, ...]:
    """Find each `if (t > best) { best = t; ... }`, and variables that are only overwritten."""
    statements = list(s.walk(body))
    readers = {each: [st for st in statements if each in st.reads()] for each in variables}
    writers = {each: [st for st in statements if each in st.writes()] for each in variables}
    found = []
    for branch in statements:
        if not isinstance(branch, s.If) or branch.otherwise:
            continue
        steps = [each for each in branch.body if isinstance(each, s.Assign)]
        targets = [each.target for each in steps if each.target in readers]
        keys = [each for each in targets if readers[each]]
        if len(steps) < len(branch.body) or len(keys) != 1 or readers[keys[0]] != [branch]:
            continue
        key, place = keys[0], steps.index(next(each for each in steps if each.target is keys[0]))
        tests = [each for each in conjuncts(branch.condition) if key in names_in([each])]
        candidate = steps[place].value
        # A part does not know whether its units win, so nothing else may learn of that.
        own = {each.target for each in steps}.difference(targets)
        if (
            all(len(writers[each]) == 1 for each in targets)
            and all(own.isdisjoint(each.reads()) for each in statements if each not in steps)
            and len(tests) == 1
            and tests[0].op in (Op.LT, Op.LE)
            and set(tests[0].args) == {key, candidate}
            and names_in([candidate]).isdisjoint([key, *s.written_in(steps[:place])])
        ):
            found.append(Choice((key, *(each for each in targets if each is not key)), tests[0]))
    chosen = {each for choice in found for each in choice.variables}
    for variable in variables:
        others = (dependence(body, other)[0] for other in variables if other is not variable)
        if not (
            variable in chosen or readers[variable] or any(variable in each for each in others)
        ):
            found.append(Choice((variable,)))
    return tuple(found)


def conjuncts(condition: Expr) -> list[Expr]:
    """Return the conditions that a chain of `and` joins."""
    parts, todo = [], [condition]
    for each in todo:
        if each.op == Op.AND:
            todo += each.args
        else:
            parts.append(each)
    return parts


def dependence(body: s.Body, source: Expr) -> tuple[dict[Name, Update], bool]:
    """Tell how each variable depends on the value that `source` had before the body.

    The second result is whether a store or a check depends on it too.
    """
    forms: dict[Name, Update] = {source: Form.SAME}
    is_used = False

    def visit(statements: s.Body, decided: bool) -> None:
        nonlocal is_used
        for each in statements:
            is_unrelated = forms.keys().isdisjoint(each.reads())
            values = [None] if is_unrelated else _forms_of(each.exprs(), forms)
            if isinstance(each, s.Assign):
                if decided or values[0] or each.target in forms:
                    form = Form.OTHER if decided else values[0] or Form.LINEAR
                    forms[each.target] = _either(forms.get(each.target, Form.SAME), form)
            elif isinstance(each, s.If | s.For | s.Loop):
                leaves = not isinstance(each, s.If) and _break_depends(s.inner(each), forms, False)
                visit(s.inner(each), decided or any(values) or leaves)
            elif decided or any(values):
                is_used |= not isinstance(each, s.Break)
                forms.update(dict.fromkeys(each.writes(), Form.OTHER))

    while True:
        before = dict(forms)
        visit(body, False)
        if forms == before:
            return forms, is_used


def _break_depends(body: s.Body, forms: dict[Name, Update], decided: bool) -> bool:
    return any(
        _break_depends(s.inner(each), forms, decided or any(_forms_of(each.exprs(), forms)))
        if isinstance(each, s.If)
        else decided and isinstance(each, s.Break)
        for each in body
    )


def _either(a: Update, b: Update) -> Update:
    if a == b or Form.SAME in (a, b):
        return b if a == Form.SAME else a
    return Form.LINEAR if {a, b} == {Op.ADD, Form.LINEAR} else Form.OTHER


def _forms_of(roots: list[Expr], forms: dict[Name, Update]) -> list[Update | None]:
    """Return how each root depends on the variables in `forms`; None if it does not."""
    known: dict[Expr, Update | None] = {}
    for node in postorder(roots):
        args = [known[arg] for arg in node.args]
        bound = [each for each in args if each]
        if node.op == Op.VAR or (node.op == Op.READ and node.buffer in forms):
            known[node] = forms.get(node if node.op == Op.VAR else node.buffer)
        elif not bound:
            known[node] = None
        elif node.op == Op.SELECT and not args[0]:
            known[node] = _either(args[1] or Form.LINEAR, args[2] or Form.LINEAR)
        elif len(bound) == 1 and (node.op in COMMUTATIVE or (node.op == Op.SUB and args[0])):
            known[node] = _either(bound[0], Op.ADD if node.op == Op.SUB else node.op)
        elif (
            node.op in (Op.ADD, Op.SUB, Op.NEG)
            or (node.op, len(bound)) == (Op.MUL, 1)
            or (node.op == Op.SHL and not args[1])
        ):
            known[node] = _either(_either(bound[0], bound[-1]), Form.LINEAR)
        else:
            known[node] = Form.OTHER
    return [known[root] for root in roots]
