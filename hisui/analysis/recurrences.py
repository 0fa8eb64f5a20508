"""Each stage's pattern, and which of its recurrences can be split between threads exactly.

A part of a stage can start without its predecessor's result if the update has a form whose effects
compose: a sum, a minimum, a linear function (Jiang et al., as the Hisui paper uses them), or
keeping the best or the last value seen.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, const, names_in, postorder
from hisui.ir.rename import plain_name
from hisui.ir.types import Type

IDEMPOTENT = ("min", "max", "and", "or")
COMMUTATIVE = ("add", "xor", *IDEMPOTENT)


def identity(op: str, kind: Type) -> Expr:
    return const({"min": kind.high, "max": kind.low, "and": -1}.get(op, 0), kind)


@dataclass(frozen=True)
class Choice:
    """Variables that are set together: by a test on the first, or else by the last unit."""

    variables: tuple[Expr, ...]
    test: Expr | None = None
    candidate: Expr | None = None


@dataclass(frozen=True)
class Pattern:
    name: str
    """map, stencil, reduction, scan or ordered."""
    reason: str = ""
    forms: dict[Expr, str] = field(default_factory=dict)
    """For each variable: one of COMMUTATIVE, or "linear"."""
    choices: tuple[Choice, ...] = ()
    arrays: dict[Buffer, str] = field(default_factory=dict)
    """For each array: one of COMMUTATIVE, or "append"."""
    uses_running_value: bool = False

    @property
    def is_commutative(self) -> bool:
        ops = [*self.forms.values(), *self.arrays.values()]
        return not self.choices and not self.uses_running_value and set(ops) <= set(COMMUTATIVE)


class _Ordered(Exception):
    pass


def classify(stage: s.Stage) -> Pattern:
    """Assumes remove_dead_code."""
    try:
        pattern = _recurrences(stage)
    except _Ordered as why:
        return Pattern("ordered", str(why))
    if stage.order in ("down", "up") and not pattern.is_commutative:
        return Pattern("ordered", "its lines run side by side, but a recurrence needs their order")
    if stage.order != "any" or pattern.uses_running_value:
        return replace(pattern, name="scan")
    if pattern.forms or pattern.choices or pattern.arrays:
        return pattern
    nodes = s.nodes_in(stage.body)
    moves = (n for n in nodes if n.op == "read" and n.args[:2] != (stage.x, stage.y))
    is_stencil = any(names_in(node.args) & {stage.x, stage.y} for node in moves)
    return Pattern("stencil" if is_stencil else "map")


def _recurrences(stage: s.Stage) -> Pattern:
    written = [name for name in s.written_in(stage.body) if name in stage.carried]
    arrays = {
        name: _array_form(name, stage.body)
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
        if found[variable] == "other" or variable.type.is_real:
            how = (
                "is a real that is not just summed"
                if variable.type.is_real
                else "has no exact parallel form"
            )
            raise _Ordered(f"the update of '{plain_name(variable)}' {how}")
        forms[variable] = "add" if found[variable] == "same" else found[variable]
        is_used |= used
    stored = {name for name in written if isinstance(name, Buffer) and name not in arrays}
    if is_used and (choices or stage.order != "any" or (stored and _stores_in_loop(stage.body))):
        raise _Ordered("it uses a running value together with stored pixels or chosen values")
    return Pattern("reduction", "", forms, choices, arrays, is_used)


def _stores_in_loop(body: s.Body) -> bool:
    loops = (each for each in s.walk(body) if isinstance(each, s.For | s.Loop))
    return any(isinstance(each, s.Store) for each in s.walk(loops))


def _array_form(array: Buffer, body: s.Body) -> str:
    ways = {
        "append" if isinstance(each, s.Append) else getattr(each, "combine", None)
        for each in s.walk(body)
        if array in each.writes()
    }
    is_read = any(array in names_in(each.exprs()) for each in s.walk(body))
    if is_read or len(ways) > 1 or None in ways:
        raise _Ordered(f"the array '{plain_name(array)}' is not only accumulated into")
    return str(ways.pop())


def _choices(body: s.Body, variables: list[Expr]) -> tuple[Choice, ...]:
    """`if (t > best) { best = t; where = ...; }`, and variables that are only ever overwritten."""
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
            and tests[0].op in ("lt", "le")
            and set(tests[0].args) == {key, candidate}
            and names_in([candidate]).isdisjoint([key, *s.written_in(steps[:place])])
        ):
            found.append(
                Choice((key, *(each for each in targets if each is not key)), tests[0], candidate)
            )
    chosen = {each for choice in found for each in choice.variables}
    for variable in variables:
        others = (dependence(body, other)[0] for other in variables if other is not variable)
        if not (
            variable in chosen or readers[variable] or any(variable in each for each in others)
        ):
            found.append(Choice((variable,)))
    return tuple(found)


def conjuncts(condition: Expr) -> list[Expr]:
    parts, todo = [], [condition]
    for each in todo:
        if each.op == "and":
            todo += each.args
        else:
            parts.append(each)
    return parts


def dependence(body: s.Body, source: Expr) -> tuple[dict[Name, str], bool]:
    """How each variable depends on the value that `source` had before the unit, and whether an
    effect does. The forms are "same", one of COMMUTATIVE, "linear" and "other"."""
    forms: dict[Name, str] = {source: "same"}
    is_used = False

    def visit(statements: s.Body, decided: bool) -> None:
        nonlocal is_used
        for each in statements:
            values = _forms_of(each.exprs(), forms)
            if isinstance(each, s.Assign):
                if decided or values[0] or each.target in forms:
                    form = "other" if decided else values[0] or "linear"
                    forms[each.target] = _either(forms.get(each.target, "same"), form)
            elif isinstance(each, s.If | s.For | s.Loop):
                leaves = not isinstance(each, s.If) and _break_depends(s.inner(each), forms, False)
                visit(s.inner(each), decided or any(values) or leaves)
            elif decided or any(values):
                is_used |= not isinstance(each, s.Break)
                forms.update(dict.fromkeys(each.writes(), "other"))

    while True:
        before = dict(forms)
        visit(body, False)
        if forms == before:
            return forms, is_used


def _break_depends(body: s.Body, forms: dict[Name, str], decided: bool) -> bool:
    return any(
        _break_depends(s.inner(each), forms, decided or any(_forms_of(each.exprs(), forms)))
        if isinstance(each, s.If)
        else decided and isinstance(each, s.Break)
        for each in body
    )


def _either(a: str, b: str) -> str:
    if a == b or "same" in (a, b):
        return b if a == "same" else a
    return "linear" if {a, b} == {"add", "linear"} else "other"


def _forms_of(roots: list[Expr], forms: dict[Name, str]) -> list[str | None]:
    known: dict[Expr, str | None] = {}
    for node in postorder(roots):
        args = [known[arg] for arg in node.args]
        bound = [each for each in args if each]
        if node.op == "var" or (node.op == "read" and node.data.buffer in forms):
            known[node] = forms.get(node if node.op == "var" else node.data.buffer)
        elif not bound:
            known[node] = None
        elif node.op == "select" and not args[0]:
            known[node] = _either(args[1] or "linear", args[2] or "linear")
        elif len(bound) == 1 and (node.op in COMMUTATIVE or (node.op == "sub" and args[0])):
            known[node] = _either(bound[0], "add" if node.op == "sub" else node.op)
        elif (
            node.op in ("add", "sub", "neg")
            or (node.op, len(bound)) == ("mul", 1)
            or (node.op == "shl" and not args[1])
        ):
            known[node] = _either(_either(bound[0], bound[-1]), "linear")
        else:
            known[node] = "other"
    return [known[root] for root in roots]
