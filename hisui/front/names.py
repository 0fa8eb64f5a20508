"""Unknown names, which show without knowing any argument's type."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.builtins import ARITIES, RANGES
from hisui.front.expressions import PREDEFINED
from hisui.front.syntax import Module, Node
from hisui.signature import NUMBER_TYPES, Parameter
from vsoc.support.diagnostics import Diagnostic, did_you_mean

_MAX_ERRORS = 20


def check_names(module: Module) -> None:
    constants = {syntax.root_name(node.parts[0]) for node in module.constants}
    given = {name for name in (*constants, *PREDEFINED) if name}
    bodies = [
        (module.constants, ()),
        *((f.body, f.inputs + f.outputs) for f in module.functions.values()),
    ]
    unknown = (each for body, ports in bodies for each in _unknown(module, body, ports, given))
    if found := list(itertools.islice(unknown, _MAX_ERRORS)):
        raise SourceError(found)


def _unknown(
    module: Module, body: Sequence[Node], parameters: Sequence[Parameter], given: set[str]
) -> Iterator[Diagnostic]:
    nodes = list(syntax.walk(body))
    units = (syntax.root_name(node.parts[0]) for node in nodes if node.kind == "each")
    own = {name for name in (*syntax.replaced(body), *units) if name}
    assignments = (node.parts for node in nodes if node.kind == "assign")
    borders = {value for target, value in assignments if target.value == "border"}
    known: dict[str, list[Collection[str]]] = {
        "name": [own, {each.name for each in parameters}, given],
        "apply": [module.functions, ARITIES, RANGES, ("emit",)],
        "call": [module.functions],
    }
    for node in nodes:
        if node.kind in known and not any(node.value in each for each in known[node.kind]):
            noun = "name" if node.kind == "name" else "function"
            hint = did_you_mean(node.value, sorted(itertools.chain(*known[node.kind])))
            if node.kind == "apply" and node.value in NUMBER_TYPES:
                hint = f"a cast is written ({node.value})x"
            elif node in borders:
                hint = hint or "a border is clamp, mirror, wrap or a number"
            yield Diagnostic(f"unknown {noun} '{node.value}'", node.span, hint)
