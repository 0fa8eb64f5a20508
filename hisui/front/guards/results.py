"""Results that go nowhere: outputs that nothing writes, and values that nothing reads."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.guards.operators import EQUALITIES, ORDERINGS, has_operator
from hisui.front.guards.spelling import spelled, terms
from hisui.front.guards.variables import Variable, Variables, Write
from hisui.front.syntax import unbracketed
from hisui.signature import NUMBER_TYPES, Parameter
from vsoc.support.diagnostics import Diagnostic

_SHORTEST_MISSPELT = 4
_MAX_SUSPECTS = 20
"""Each is compared with all names. Only a generated program has more variables that are unread."""


def check_results(variables: Variables, module: syntax.Module) -> None:
    """Raise SourceError for the first result of a function that goes nowhere."""
    for variable in variables.all:
        _check_unit_copy(variable, variables)
        _check_pixel_copy(variable, variables)
        _check_count_in_bool(variable)
    _check_misspelt(variables)
    for output in variables.function.outputs:
        _check_written(output, variables)
    _check_hidden(variables)
    _check_dropped(variables, module)


# ---- Outputs ----


def _check_written(output: Parameter, variables: Variables) -> None:
    function, name = variables.function, output.name
    if variables.parameters[name].origin is not output or variables.parameters[name].writes:
        return
    first = next((each.name for each in function.inputs if each.type == output.type), None)
    if output.type in NUMBER_TYPES:
        hint = f"assign to it; write {name} = 0; if that is meant"
    elif first and name not in function.body.uses.mentioned:
        if _changes(variables.parameters[first], function):
            return
        hint = f"write {name} = ...; or change '{first}' in place, which then is the result"
    else:
        return  # it has no value, which the lowering refuses
    notes = [
        Diagnostic(f"this declares another '{name}', for these braces only", each.origin.span)
        for each in variables.all
        if each.name == name and each.origin is not output
    ]
    raise SourceError(f"nothing writes the output '{name}'", output.span, hint=hint, notes=notes)


def _changes(variable: Variable, function: syntax.Function) -> list[Write]:
    """Return its writes. Setting a border counts only if the function does nothing else."""
    does_more = len(function.body.statements) > len(variable.writes)
    return [each for each in variable.writes if not (does_more and _sets_border(each))]


def _sets_border(write: Write) -> bool:
    return isinstance(write.target, syntax.Member) and write.target.name == "border"


def _check_dropped(variables: Variables, module: syntax.Module) -> None:
    """Refuse a function that drops an image which it computed, and returns one that it did not."""
    outputs = [variables.parameters[each.name] for each in variables.function.outputs]
    untouched = next((each for each in outputs if _is_untouched(each, variables)), None)
    if untouched is None:
        return
    for variable, write in _dropped(variables, module, outputs):
        problem = (
            f"what this gives to '{variable.name}' is never used, "
            f"and nothing is computed into the output '{untouched.name}'"
        )
        hint = f"write to '{untouched.name}' here, or end with {untouched.name} = {variable.name};"
        raise SourceError(problem, write.target.span, hint=hint)


def _is_untouched(output: Variable, variables: Variables) -> bool:
    """Tell whether an image or array output is no more than an input, a copy of one, or blank."""
    function, origin = variables.function, output.origin
    assert isinstance(origin, Parameter)
    if origin.type not in ("image", "volume", "stream", "array"):
        return False
    if all(map(_sets_border, output.writes)):
        writes = (it for each in function.outputs for it in variables.parameters[each.name].writes)
        return origin in function.inputs and all(map(_sets_border, writes))
    inputs = {each.name for each in function.inputs}
    for write in output.writes:
        match write.statement:
            case syntax.Assign(
                _, syntax.Name(name=output.name), syntax.Call(function="blank" | "zeros")
            ):
                pass
            case syntax.Assign(_, syntax.Name(name=output.name), syntax.Name(name=name)):
                if name not in inputs or _precedes(
                    variables.parameters[name].writes, write, function
                ):
                    return False
            case _ if not _sets_border(write):
                return False
    return True


def _precedes(writes: list[Write], other: Write, function: syntax.Function) -> bool:
    order = function.body.statements
    return any(order.index(each.path[0]) <= order.index(other.path[0]) for each in writes)


def _dropped(
    variables: Variables, module: syntax.Module, outputs: list[Variable]
) -> Iterator[tuple[Variable, Write]]:
    """Yield the images whose last use is a top-level statement that computes nothing else."""
    function = variables.function
    last_use: dict[Variable, syntax.Statement] = {}
    for statement in function.body.statements:
        for node in syntax.walk([statement]):
            variable = variables.named.get(node)
            while variable:
                last_use[variable], variable = statement, variable.owner
    first_image = next((it.name for it in function.inputs if it.type not in NUMBER_TYPES), None)
    has_implicit_output = any(it.name not in function.body.uses.mentioned for it in outputs)
    top_level = set(function.body.statements)
    lasting = [
        each
        for each in variables.all
        if isinstance(each.origin, Parameter)
        or (each.origin in top_level and not isinstance(each.origin, syntax.ForEach))
    ]
    writers: dict[syntax.Statement, set[Variable]] = {}
    for variable in (each for each in lasting if not each.owner):
        for write in variable.writes:
            writers.setdefault(write.path[0], set()).add(variable)
    for variable in lasting:
        if variable in outputs or variable.owner:
            continue
        if variable.name == first_image and has_implicit_output:
            continue
        origin = variable.origin
        if variable not in last_use and (made := _call_of_image_function(origin, module)):
            yield variable, made
        elif variable.writes and _computes(write := variable.writes[-1], variables, module):
            statement = write.path[0]
            if writers[statement] == {variable} and last_use.get(variable) is statement:
                yield variable, write


def _call_of_image_function(origin: object, module: syntax.Module) -> Write | None:
    """Return the write of `b = F(a);` or `a > F > b;`, if F's only output is an image."""
    match origin:
        case syntax.Assign(_, target, syntax.Call(function=name)) | syntax.Chain(
            _, name, _, [target]
        ) if name in module.functions:
            types = [each.type for each in module.functions[name].outputs]
            if types in (["image"], ["volume"], ["stream"]):
                return Write(target, (origin,))
    return None


def _computes(write: Write, variables: Variables, module: syntax.Module) -> bool:
    """Tell whether it is a call, or writes by a block's pixel as `p = v;` and `h[p.V]++;` do."""
    if _call_of_image_function(write.statement, module):
        return True
    origins = (
        variables.named[it].origin for it in syntax.walk([write.target]) if it in variables.named
    )
    return any(isinstance(it, syntax.ForEach) and it.unit_type == "pixel" for it in origins)


# ---- Variables ----


def _check_misspelt(variables: Variables) -> None:
    """Refuse a new variable that is never read, if its name is one slip away from an older one."""
    statements = [each.origin for each in variables.all] + [
        write.statement for each in variables.all for write in each.writes
    ]
    targets = {it.target for it in statements if isinstance(it, syntax.Assign) and not it.operator}
    read = {
        node.name
        for node in syntax.walk([variables.function.body])
        if isinstance(node, syntax.Name) and node not in targets
    }
    older, suspects = dict[str, Variable](), 0
    for variable in variables.all:
        name, origin = variable.name, variable.origin
        is_undeclared = isinstance(origin, syntax.Assign) and isinstance(origin.target, syntax.Name)
        if is_undeclared and name not in read and name not in older and suspects < _MAX_SUSPECTS:
            assert isinstance(origin, syntax.Assign)
            suspects += 1
            near = (each for each in older if _is_slip(name, each))
            for meant in (each for each in near if _awaits_update(older[each], origin, variables)):
                problem = f"this makes a new variable '{name}', which is never read"
                raise SourceError(problem, origin.span, hint=f"did you mean '{meant}'?")
        older[name] = variable


def _awaits_update(older: Variable, statement: syntax.Assign, variables: Variables) -> bool:
    """Tell whether a variable is an output, is read by the statement, or starts as a literal."""
    if any(each.name == older.name for each in variables.function.outputs):
        return True
    if any(variables.named.get(each) is older for each in syntax.walk([statement])):
        return True
    start = syntax.walk([older.origin.value]) if isinstance(older.origin, syntax.Assign) else None
    return start is not None and all(it not in variables.named for it in start)


def _is_slip(typed: str, meant: str) -> bool:
    """Tell whether names differ in case, or by one letter or swap. `min_x` and `min_y` do not."""
    if abs(len(typed) - len(meant)) > 1:
        return False
    if max(len(typed), len(meant)) < _SHORTEST_MISSPELT:
        return (
            len(typed) > 2
            and typed.isalpha()
            and sorted(typed.casefold()) == sorted(meant.casefold())
        )
    if typed.casefold() == meant.casefold():
        return True
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    length = max(len(typed), len(meant))
    while typed and meant and typed[-1] == meant[-1]:
        typed, meant = typed[:-1], meant[:-1]
    if len(typed) == 2 and typed == meant[::-1]:
        return typed.isalpha() and set(typed) != set("xy")
    is_one_letter = len(typed) <= 1 and len(meant) <= 1 and (typed + meant).isalpha()
    is_suffix = length == 1
    return is_one_letter and not is_suffix and not set(typed + meant) <= set("xyzrgbRGB")


def _check_unit_copy(unit: Variable, variables: Variables) -> None:
    """Refuse `(int)v@array { v = 0; }`, which changes a copy that is then dropped."""
    block = unit.origin
    if not (isinstance(block, syntax.ForEach) and block.unit_type in NUMBER_TYPES and unit.writes):
        return
    write = unit.writes[-1]
    if _is_read_again(unit, block, variables):
        return
    if isinstance(block.domain, syntax.Call) and block.domain.function == "range":
        hint = "give range a step, or write a while loop"
    else:
        array = spelled(block.domain)
        hint = f"write (int)i@range({array}.length) {{ {array}[i] = ...; }}"
    problem = f"this changes only the present turn's copy of '{unit.name}', which is not read again"
    raise SourceError(problem, write.target.span, hint=hint)


def _is_read_again(variable: Variable, block: syntax.ForEach, variables: Variables) -> bool:
    """Tell whether one turn of the block may read a variable of its own after the last write."""
    write = variable.writes[-1]
    below = write.path[write.path.index(block) + 1 :]
    if any(isinstance(each, syntax.ForEach | syntax.While) for each in below):
        return True
    nodes, (*_, last) = list(syntax.walk([block.body])), syntax.walk([write.statement])
    return any(variables.named.get(each) is variable for each in nodes[nodes.index(last) + 1 :])


def _check_pixel_copy(copy: Variable, variables: Variables) -> None:
    """Refuse `v = p.V; v = 255 - v;` in a block that does nothing else."""
    if not (copy.writes and isinstance(copy.origin, syntax.Assign)):
        return
    value = copy.origin.value
    unit = variables.named.get(value.owner if isinstance(value, syntax.Member) else value)
    block = unit and unit.origin
    if not (isinstance(block, syntax.ForEach) and block.unit_type == "pixel"):
        return
    if block.body.uses.changed.keys() == {copy.name} and not _is_read_again(copy, block, variables):
        problem = f"'{copy.name}' is a copy of {spelled(value)}, so this leaves the image as it is"
        hint = f"end with {spelled(value)} = {copy.name};"
        raise SourceError(problem, copy.writes[-1].target.span, hint=hint)


def _check_hidden(variables: Variables) -> None:
    """Refuse `(int)s = s + 1;` in inner braces, if the new s is never used."""
    used = set(variables.named.values())
    for variable in variables.all:
        match variable.origin:
            case syntax.Assign(span, syntax.Cast(operand=name), value) if variable not in used:
                older = variables.named.get(name)
                if older and any(variables.named.get(it) is older for it in syntax.walk([value])):
                    problem = f"this declares another '{older.name}', which is never used"
                    raise SourceError(problem, span, hint="leave out the type to change the first")


def _check_count_in_bool(variable: Variable) -> None:
    """Refuse `n = a > b; n += 1;`, where n has become a bool by its first value."""
    first = variable.origin
    if not (isinstance(first, syntax.Assign) and isinstance(first.target, syntax.Name)):
        return
    if not has_operator(unbracketed(first.value), *ORDERINGS, *EQUALITIES, "&&", "||"):
        return
    for write in variable.writes:
        later = write.statement
        if isinstance(later, syntax.Assign) and _leaves_bool(later):
            raise SourceError(
                f"'{variable.name}' is a bool, so it holds only 0 and 1",
                later.span,
                notes=[Diagnostic("its first value gives it that type", first.span)],
                hint=f"write {variable.name} = (int)({spelled(unbracketed(first.value))}); there",
            )


def _leaves_bool(node: syntax.Assign) -> bool:
    """Tell whether an assignment computes a number, where a bool could keep only its truth."""
    if node.operator in ("+", "-", "<<"):
        return True
    return any(
        has_operator(each, "+", "-", "<<") or (isinstance(each, syntax.Integer) and each.value > 1)
        for each in terms(node.value, "|", "*")
    )
