"""The limits on calls. All calls are inlined, so they are counted before any is expanded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.syntax import Module, Node

MAX_CALLS = 20_000
_MAX_DEPTH = 24
_MAX_NODES = 1 << 20  # about as many as the longest file can have


class _Inlined(NamedTuple):
    """What a body comes to, with both arms of every branch."""

    calls: int
    depth: int
    nodes: int


def too_many_calls(site: Node) -> SourceError:
    hint = "every call is inlined, so repeat by a loop and not by calls that multiply"
    return SourceError(f"this brings the calls to more than {MAX_CALLS}", site.span, hint=hint)


def check_calls(module: Module) -> None:
    """Raises SourceError for recursion, and for a function that would become too large."""
    known: dict[str, _Inlined] = {}

    def measure(body: Sequence[Node], callers: tuple[str, ...]) -> _Inlined:
        every = list(syntax.walk(body))
        calls, depth, nodes = 0, 0, len(every)
        for node in every:
            name = node.value
            if node.kind not in ("call", "apply") or name not in module.functions:
                continue
            if name in callers:
                raise SourceError(f"'{name}' calls itself, and there is no recursion", node.span)
            if name not in known and len(callers) <= _MAX_DEPTH:
                known[name] = measure(module.functions[name].body, (*callers, name))
            if name not in known or known[name].depth >= _MAX_DEPTH:
                raise SourceError(f"calls nest more than {_MAX_DEPTH} deep", node.span)
            calls, nodes = calls + 1 + known[name].calls, nodes + known[name].nodes
            depth = max(depth, 1 + known[name].depth)
            if calls > MAX_CALLS:
                raise too_many_calls(node)
            if nodes > _MAX_NODES:
                problem = (
                    f"inlining this makes more than {_MAX_NODES} names, numbers and operations"
                )
                raise SourceError(problem, node.span)
        return _Inlined(calls, depth, nodes)

    for name, function in module.functions.items():
        known[name] = measure(function.body, (name,))
    measure(module.constants, ("",))
