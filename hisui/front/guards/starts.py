"""Minima, maxima and products that start from the 0 of a number output, of `zeros` or of `blank`.

That 0 suits a sum, and the maximum of what is never negative. For the others it is the result, or
is so for some images.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.guards.operators import ORDERINGS, has_operator
from hisui.front.guards.spelling import bare, spelled, terms
from hisui.front.guards.variables import Variable, Variables, Write
from hisui.front.scatters import split_channels
from hisui.front.syntax import Expression, Statement
from hisui.front.values import Numbers
from hisui.signature import NUMBER_TYPES, Parameter

_KINDS = {"min": "minimum", "max": "maximum", "*": "product", "&": "conjunction"}
_LIMITS = {"int": "2147483647", "long": "9223372036854775807"}


class Accumulator(NamedTuple):
    """A variable whose first writes all join terms to it by one operation, a key of _KINDS."""

    variable: Variable
    operation: str
    write: Write
    terms: list[Expression]

    def error(self) -> SourceError:
        name, origin, span = self.variable.name, self.variable.origin, self.write.target.span
        kind = _KINDS[self.operation]
        if not isinstance(origin, Parameter):
            problem = f"this {kind} starts from 0, and so stays 0"
            fill = "first fill" if _fills_with_zeros(origin) else "start"
            start = {"min": "a term, or a value above all", "*": "1"}.get(self.operation, "-1")
            return SourceError(problem, span, hint=f"{fill} '{name}' with {start}")
        largest = _LIMITS.get(origin.type, "1e38")
        starts = {"min": largest, "max": f"-{largest}", "*": "1", "&": "-1"}
        start = "true" if origin.type == "bool" else starts[self.operation]
        problem = f"this {kind} has no start, and the output '{name}' begins as 0"
        if self.operation == "max":
            problem += ", which is above all its terms"
        hint = f"write {name} = {start}; before it, or {name} = 0; if that is meant"
        return SourceError(problem, span, hint=hint)


class Term(NamedTuple):
    """An expression that an accumulator's 0 is right for only if it has some types."""

    node: Expression
    accumulator: Accumulator
    is_of_input_array: bool = False

    def is_wrong_for(self, value: Numbers) -> bool:
        """Tell whether the 0 is wrong for a minimum of such terms, or may be for a maximum."""
        is_signed = value.type.is_real or any(each.low < 0 for each in value.items)
        if self.accumulator.operation == "min":
            return not is_signed
        return is_signed if value.is_pixel else self.is_of_input_array and value.type.is_real


def without_start(variables: Variables) -> tuple[list[Accumulator], dict[Statement, list[Term]]]:
    """Return those that are wrong for any types, and the terms to check where each is lowered."""
    wrong: list[Accumulator] = []
    doubtful: dict[Statement, list[Term]] = {}
    for found in filter(None, (_accumulator(each, variables) for each in variables.all)):
        is_output = isinstance(found.variable.origin, Parameter)
        if found.operation in ("*", "&") or (found.operation == "min" and is_output):
            wrong.append(found)
        elif found.operation == "min":
            doubtful.setdefault(found.write.statement, []).extend(
                Term(each, found) for each in found.terms if len(found.terms) == 1
            )
        elif is_output and any(map(_repeats, found.write.path)):
            for statement, term in _samples(
                found, found.terms, deciding_statement(found.write), variables
            ):
                doubtful.setdefault(statement, []).append(term)
    return wrong, doubtful


def projections(variables: Variables) -> Iterator[list[Accumulator]]:
    """Yield the first writes to each `zeros` or `blank`, if they take an extreme of samples."""
    for variable in variables.all:
        origin = variable.origin
        writes = [e for e in variable.writes if not spelled(e.target).endswith(".border")]
        if isinstance(origin, Parameter) and writes:
            origin, writes = writes[0].statement, writes[1:]
        if isinstance(origin, Parameter) or not _fills_with_zeros(origin):
            continue
        made, joins = Variable(variable.name, origin, None), list[Accumulator]()
        for write in writes:
            operation, parts = _join(write) or ("", [])
            if operation not in ([joins[0].operation] if joins else ["min", "max"]):
                shared = set(write.path) & set(joins[-1].write.path if joins else ())
                shared.discard(own_block(write, write.path))  # it may go on with its result
                if any(origin not in syntax.walk([each]) for each in shared):
                    joins = []  # the same loop or branch also writes it in another way
                break
            joins.append(Accumulator(made, operation, write, parts))
        nodes = syntax.walk(part for each in joins for part in each.terms)
        is_recurrence = any(variables.named.get(each) is variable for each in nodes)
        has_samples = (any(_samples(e, e.terms, e.write.statement, variables)) for e in joins)
        if joins and not is_recurrence and all(has_samples):
            yield joins


def own_block(write: Write, path: Sequence[Statement]) -> Statement | None:
    """Return the outermost pixel block, if the write goes to its unit, as `p` and `img[p]` do."""
    block = next(
        (e for e in path if isinstance(e, syntax.ForEach) and e.unit_type == "pixel"), None
    )
    element, _ = split_channels(write.target)
    place = element.indices if isinstance(element, syntax.Index) else (element,)
    return block if block and list(map(spelled, place)) == [block.unit.name] else None


def deciding_statement(write: Write) -> Statement:
    """Return the `if` of `if (v > top) top = v;`, which sees every term, or else the write."""
    node = write.statement
    assert isinstance(node, syntax.Assign)
    branches = (each for each in write.path if isinstance(each, syntax.If))
    return next(
        (e for e in branches if _extreme(e.condition, spelled(node.target), node.value)), node
    )


def _repeats(node: Statement) -> bool:
    return isinstance(node, syntax.ForEach | syntax.While)


def _accumulator(variable: Variable, variables: Variables) -> Accumulator | None:
    """Describe a variable that is 0 until a top-level statement only accumulates into it."""
    origin, writes = variable.origin, variable.writes
    if isinstance(origin, Parameter):
        if origin in variables.function.inputs:
            return None
        if origin.type not in NUMBER_TYPES:
            if not (writes and _fills_with_zeros(writes[0].statement)):
                return None
            variable, writes = Variable(variable.name, writes[0].statement, None), writes[1:]
    elif _is_zero(origin):
        found = _joined(variable, [each for each in writes if any(map(_repeats, each.path))])
        is_only_start = found and found.write is writes[0]
        return found if found and is_only_start and found.operation in ("min", "*") else None
    elif not _fills_with_zeros(origin):
        return None
    return _joined(variable, writes) or _only_cleared(variable)


def _joined(variable: Variable, writes: list[Write]) -> Accumulator | None:
    """Describe the writes in the first top-level statement that has any, if they all join alike."""
    joins = [_join(each) for each in writes if each.path[0] is writes[0].path[0]]
    operations = {each and each[0] for each in joins}
    if len(operations) != 1 or joins[0] is None:
        return None
    return Accumulator(variable, joins[0][0], writes[0], joins[0][1])


def _is_zero(node: Statement) -> bool:
    """Tell whether it is like `low = 0;` or `low = 0 * p;`."""
    factors = terms(node.value, "*") if isinstance(node, syntax.Assign) else []
    return any(isinstance(each, syntax.Integer) and each.value == 0 for each in factors)


def _fills_with_zeros(node: Statement) -> bool:
    value = node.value if isinstance(node, syntax.Assign) else None
    return isinstance(value, syntax.Call) and value.function in ("zeros", "blank")


def _only_cleared(variable: Variable) -> Accumulator | None:
    """Describe a bool output whose only write is as in `if (bad) all = false;` within a loop."""
    origin = variable.origin
    if not (isinstance(origin, Parameter) and origin.type == "bool" and variable.writes):
        return None
    for write in variable.writes:
        node = write.statement
        is_cleared = isinstance(node, syntax.Assign) and spelled(node.value) in ("false", "0")
        if not (is_cleared and any(map(_repeats, write.path))):
            return None
    return Accumulator(variable, "&", variable.writes[0], [])


def _join(write: Write) -> tuple[str, list[Expression]] | None:
    """Return the operation by which a write joins terms to its target, and those terms."""
    node = write.statement
    if not isinstance(node, syntax.Assign):
        return None
    if node.operator:
        return (node.operator, [node.value]) if node.operator in _KINDS else None
    own, value = spelled(node.target), bare(node.value)
    operation, operands = "", list[Expression]()
    if isinstance(value, syntax.Call) and value.function in ("min", "max"):
        operation, operands = value.function, _arguments(value, value.function)
    elif has_operator(value, "*", "&", "&&"):
        operation, operands = value.operator[0], terms(value, value.operator)
    others = [each for each in operands if spelled(each) != own]
    if len(others) < len(operands):
        return operation, others
    if isinstance(value, syntax.Conditional):
        for keeps, new in ((value.otherwise, value.then), (value.then, value.otherwise)):
            if spelled(keeps) == own and (found := _extreme(value.condition, own, new)):
                opposite = "max" if found == "min" else "min"
                return found if new is value.then else opposite, [new]
    for branch, arm in zip(write.path, write.path[1:], strict=False):
        if isinstance(branch, syntax.If) and arm is branch.then:
            for test in terms(branch.condition, "&&"):
                if found := _extreme(test, own, value):
                    return found, [value]
    for test in _tests_that_skip(write):
        if found := _extreme(test, own, value):
            return "max" if found == "min" else "min", [value]
    return None


def _tests_that_skip(write: Write) -> Iterator[Expression]:
    """Yield each test that leads past a write, as in `if (v >= low) continue;` before it."""
    for outer, inner in zip(write.path, write.path[1:], strict=False):
        block = outer.body if isinstance(outer, syntax.ForEach | syntax.While) else outer
        for each in block.statements if isinstance(block, syntax.Block) else ():
            if each is inner:
                break
            if isinstance(each, syntax.If) and any(
                isinstance(it, syntax.Continue) for it in each.then.statements
            ):
                yield from terms(each.condition, "||")


def _arguments(node: Expression, function: str) -> list[Expression]:
    """Return the arguments of nested calls of one function."""
    node = bare(node)
    if isinstance(node, syntax.Call) and node.function == function:
        return [each for argument in node.arguments for each in _arguments(argument, function)]
    return [node]


def _extreme(test: Expression, own: str, new: Expression) -> str | None:
    """Return "min" if the test is `new < own`, or "max" if it is `new > own`, either way round."""
    test = bare(test)
    if not has_operator(test, *ORDERINGS):
        return None
    sides = [spelled(bare(each)).removesuffix(".V") for each in (test.left, test.right)]
    smaller, larger = sides if "<" in test.operator else sides[::-1]
    pair = spelled(bare(new)).removesuffix(".V"), own.removesuffix(".V")
    return {(smaller, larger): "min", (larger, smaller): "max"}.get(pair)


def _samples(
    found: Accumulator, values: list[Expression], statement: Statement, variables: Variables
) -> Iterator[tuple[Statement, Term]]:
    """Yield the pixels and elements that the values are weighted sums of, with their statements."""
    for node in (each for value in values for each in terms(value, "+")):
        factors = terms(node, "*", "/")
        factors = [each for each in factors if not isinstance(each, syntax.Integer | syntax.Real)]
        if len(factors) != 1:
            continue
        node = _without_channel(factors[0])
        root = node.owner if isinstance(node, syntax.Index) else node
        if (source := variables.named.get(root)) is None:
            continue
        origin = source.origin
        if isinstance(origin, syntax.ForEach):
            array = variables.named.get(origin.domain)
            yield statement, Term(node, found, bool(array and isinstance(array.origin, Parameter)))
        elif root is not node:
            yield statement, Term(node, found, origin in variables.function.inputs)
        elif isinstance(origin, syntax.Assign) and not source.writes:
            yield from _samples(found, [origin.value], origin, variables)


def _without_channel(node: Expression) -> Expression:
    match node:
        case syntax.Member(_, pixel, "R" | "G" | "B" | "A" | "V"):
            return pixel
        case syntax.Index(_, syntax.Member(_, pixel, "C")):
            return pixel
    return node
