"""Variables are split by their definitions before they get types, and united afterwards."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.errors import TranslationError
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import divergent_blocks
from vsoc.translate.storage import Scalar

# A definition is (block, index of the statement). These two stand for the state on entry.
_Definition = tuple[int, int]
_Reaching = dict[str, frozenset[_Definition]]
_ARGUMENT, _UNSET = (-1, 0), (-1, 1)
_AFTER_LOOP = (-1, 2)  # sets a use apart from those in the loop, where all columns may still agree


def _is_split(name: str) -> bool:
    return name[0] not in "#!@"


def split_variables(function: ir.Function) -> ir.Function:
    """Make a variable of each definition, and of each set of definitions that reach a use together.

    So a value keeps its own type until paths join. Each definition is copied to the sets that it is
    in. A use that can be reached without any definition is an error.
    """
    reaching = _reaching_definitions(function, edit.liveness(function))
    names: dict[str, dict[frozenset[_Definition], str]] = {}
    loops = edit.loops(function).values()

    def name_of(name: str, definitions: frozenset[_Definition]) -> str:
        known = names.setdefault(name, {})
        return known.setdefault(definitions, f"{name}'.{len(known)}" if known else name)

    def renamed(number: int, block: ir.Block) -> ir.Block:
        current = dict(reaching.get(number, {}))
        other_loops = set().union(*(body for body in loops if number not in body))

        def rename(variable: ir.Var) -> ir.Var:
            if not _is_split(variable.name):
                return variable
            definitions = current.get(variable.name, frozenset([_UNSET]))
            if _UNSET in definitions:
                state = "may be" if len(definitions) > 1 else "is"
                raise TranslationError(
                    f"'{ir.source_name(variable.name)}' {state} unset here",
                    variable.span,
                    hint=_how_to_set(ir.source_name(variable.name), function),
                )
            if any(place in other_loops for place, _ in definitions):
                definitions |= {_AFTER_LOOP}
            return replace(variable, name=name_of(variable.name, definitions))

        reread = partial(ir.substitute, replacement=rename)
        statements = []
        for index, statement in enumerate(block.statements):
            statement = ir.with_operands(statement, reread)
            current.update(dict.fromkeys(statement.writes, frozenset([(number, index)])))
            statements.append(replace(statement, results=tuple(map(rename, statement.results))))
        return ir.Block(tuple(statements), ir.with_operands(block.exit, reread), block.depth)

    parameters = tuple(name_of(name, frozenset([_ARGUMENT])) for name in function.parameters)
    blocks = {number: renamed(number, block) for number, block in function.blocks.items()}
    copies: dict[str, list[str]] = {}
    for name, known in names.items():
        for definitions, merged in list(known.items()):
            for definition in sorted(definitions - {_AFTER_LOOP}) if len(definitions) > 1 else ():
                copies.setdefault(name_of(name, frozenset([definition])), []).append(merged)

    def copies_of(name: str, span: Span) -> list[ir.Statement]:
        source = ir.Var(name, span=span)
        return [ir.assign(ir.Var(to, span=span), source) for to in copies.get(name, ())]

    for number, block in blocks.items():
        arguments = parameters if number == function.entry else ()
        statements = [copy for name in arguments for copy in copies_of(name, function.source.span)]
        for statement in block.statements:
            statements.append(statement)
            for result in statement.results:
                statements += copies_of(result.name, statement.span)
        blocks[number] = replace(block, statements=tuple(statements))
    return replace(function, parameters=parameters, blocks=blocks)


def _how_to_set(name: str | None, function: ir.Function) -> str:
    if name and isinstance(function.source.function.__globals__.get(name), Scalar):
        return (
            f"assigning makes it a local; for the global, add `global {name}` or use {name}.value"
        )
    return "give it a value on every path that leads here"


def definitely_assigned(function: ir.Function) -> dict[int, set[str]]:
    """Return for each block the variables that are set on every path to it."""
    read = {name for step in function.steps() for name in step.reads}
    by_block = _reaching_definitions(function, dict.fromkeys(function.blocks, read))
    return {
        number: {name for name, definitions in reaching.items() if _UNSET not in definitions}
        for number, reaching in by_block.items()
    }


def _reaching_definitions(
    function: ir.Function, tracked: Mapping[int, set[str]]
) -> dict[int, _Reaching]:
    """Return the definitions that reach each block, of the variables that are tracked there.

    A block must write or track each variable that a successor tracks.
    """
    initial = {
        name: frozenset([_ARGUMENT if name in function.parameters else _UNSET])
        for name in tracked[function.entry]
    }
    reaching = {function.entry: initial}
    order = edit.order(function)
    changed = True
    while changed:
        changed = False
        for number in order:
            block = function.blocks[number]
            after = reaching[number] | {
                name: frozenset([(number, index)])
                for index, step in enumerate(block.statements)
                for name in step.writes
            }
            for target in block.exit.targets:
                known = reaching.get(target)
                merged = {
                    name: after[name] | known[name] if known else after[name]
                    for name in tracked[target]
                }
                changed |= merged != known
                reaching[target] = merged
    return reaching


def definition_counts(function: ir.Function) -> Counter[str]:
    return Counter([*function.parameters, *(n for step in function.steps() for n in step.writes)])


def propagate_literals(function: ir.Function) -> ir.Function:
    """Replace each variable whose only definition is a constant. Assumes split_variables.

    This is part of the language, not an optimisation: a named constant is typed like a literal.
    """
    counts = definition_counts(function)
    constants: dict[str, ir.Const] = {}
    reread = partial(ir.substitute, replacement=lambda old: constants.get(old.name, old))
    blocks = dict(function.blocks)
    for number in edit.order(function):
        statements = []
        for original in blocks[number].statements:
            statement = ir.with_operands(original, reread)
            match statement:
                case ir.Assign((ir.Var(name),), (ir.Const() as constant,)) if counts[
                    name
                ] == 1 and _is_split(name):
                    constants[name] = constant
                case _:
                    statements.append(statement)
        end = ir.with_operands(blocks[number].exit, reread)
        blocks[number] = replace(blocks[number], statements=tuple(statements), exit=end)
    return replace(function, blocks=blocks)


def unite_variables(function: ir.Function) -> ir.Function:
    """Give one name to a variable and its copy, if they never hold different values that matter.

    ASIP integers that are assigned while columns are apart stay as they are: there the ASIP runs
    all paths in turn, which the graph does not show.
    """
    divergent = edit.written(function, divergent_blocks(function))

    def is_free(variable: ir.Expr) -> bool:
        if not isinstance(variable, ir.Var) or variable.name[0] in "!@":
            return False
        return variable.type.per_column or variable.name not in divergent

    copies = [
        (step.results[0].name, str(step.operands[0]))
        for step in function.steps()
        if isinstance(step, ir.Assign) and is_free(step.results[0]) and is_free(step.operands[0])
        if step.results[0].type == step.operands[0].type
    ]
    if not copies:
        return function
    conflicts = _conflicts(function, {name for copy in copies for name in copy})
    united: dict[str, str] = {}

    def find(name: str) -> str:
        while name in united:
            name = united[name]
        return name

    def precedence(name: str) -> tuple[bool, bool]:
        return name not in function.parameters, ir.source_name(name) is None

    for copy in copies:
        kept, gone = sorted(map(find, copy), key=precedence)
        if kept != gone and gone not in function.parameters and gone not in conflicts[kept]:
            united[gone] = kept
            conflicts[kept] |= conflicts[gone]
            for other in conflicts[gone]:
                conflicts[other].add(kept)

    names = {name: find(name) for name in united}

    def tidied(block: ir.Block) -> ir.Block:
        block = edit.renamed(block, names)
        needed = (
            s for s in block.statements if not isinstance(s, ir.Assign) or s.results != s.operands
        )
        return replace(block, statements=tuple(needed))

    return replace(function, blocks={n: tidied(block) for n, block in function.blocks.items()})


def _conflicts(function: ir.Function, names: set[str]) -> dict[str, set[str]]:
    """Return which of the named variables interfere with one another."""
    conflicts: dict[str, set[str]] = defaultdict(set)

    def add(written: set[str], others: set[str]) -> None:
        for name in written & names:
            for other in (others & names) - {name}:
                conflicts[name].add(other)
                conflicts[other].add(name)

    at_start = edit.liveness(function)
    add(set(function.parameters), at_start[function.entry])
    for number, block in function.blocks.items():
        live = edit.live_at_exit(function, number, at_start)
        for statement in reversed(block.statements):
            is_copy = isinstance(statement, ir.Assign) and isinstance(statement.operands[0], ir.Var)
            others = live - statement.reads if is_copy else live | statement.writes
            add(set(statement.writes), others)
            live -= statement.writes
            live |= statement.reads
    return conflicts
