"""Unknown names are found here, as they show without knowing any argument's type."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

from hisui.errors import SourceError
from hisui.front import builtins, foreign, library, syntax
from hisui.front.expressions import PREDEFINED
from hisui.signature import NUMBER_TYPES, Parameter
from vsoc.support.diagnostics import Diagnostic, did_you_mean

_MAX_ERRORS = 20


def check_names(module: syntax.Module) -> None:
    """Refuse a module with unknown names or functions, and list them in one error."""
    constants = {syntax.root_name(node.target) for node in module.constants}
    everywhere = {name for name in (*constants, *PREDEFINED) if name}
    bodies: list[tuple[Sequence[syntax.Node], Sequence[Parameter]]] = [(module.constants, ())]
    bodies += [(f.nodes, f.inputs + f.outputs) for f in module.own_functions.values()]
    unknown = (each for body in bodies for each in _unknown(module, *body, everywhere))
    if found := list(itertools.islice(unknown, _MAX_ERRORS)):
        raise SourceError(found)


def _unknown(
    module: syntax.Module,
    body: Sequence[syntax.Node],
    parameters: Sequence[Parameter],
    everywhere: set[str],
) -> Iterator[Diagnostic]:
    uses = syntax.uses(body)
    variables = (uses.replaced, uses.units, {each.name for each in parameters}, everywhere)
    borders: set[syntax.Expression] = set()
    for node in syntax.walk(body):
        match node:
            case syntax.Name(span, name) if not any(name in each for each in variables):
                hint = foreign.name_hint(name) or _nearest(name, *variables)
                if node in borders:
                    hint = hint or "a border is clamp, mirror, wrap or a number"
                yield Diagnostic(f"unknown name '{name}'", span, hint)
            case syntax.Assign(target=syntax.Member(name="border")):
                borders.add(node.value)
            case syntax.Call(span, name) if name not in module.functions:
                if name in NUMBER_TYPES:
                    hint = f"a cast is written ({name})x"
                    yield Diagnostic(f"unknown function '{name}'", span, hint)
                elif name not in builtins.NAMES:
                    hint = foreign.name_hint(name) or _function_hint(name, module, builtins.NAMES)
                    yield Diagnostic(f"unknown function '{name}'", span, hint)
            case syntax.Chain(span, name) if name not in module.functions:
                hint = _function_hint(name, module)
                yield Diagnostic(f"unknown function '{name}'", span, hint)


def _function_hint(name: str, module: syntax.Module, others: Collection[str] = ()) -> str | None:
    if module.library_text:
        return _nearest(name, module.functions, others, library.public_names())
    if name in library.public_names():
        return f'the standard library has it: write import "{library.NAME}"; first'
    return _nearest(name, module.functions, others)


def _nearest(name: str, *known: Collection[str]) -> str | None:
    return did_you_mean(name, sorted(itertools.chain(*known)))
