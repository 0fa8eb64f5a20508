"""The limits on calls. Every call is inlined, so there is no recursion, and their number counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hisui.errors import SourceError
from hisui.front import syntax
from vsoc.support.diagnostics import Span

MAX_CALLS = 20_000
MAX_DEPTH = 24
MAX_NODES = 1 << 20  # about as many as the longest file can have


def check_call_graph(module: syntax.Module) -> None:
    """Refuse recursion, and calls that nest too deeply."""
    depths: dict[str, int] = {}

    def depth_of(body: Iterable[syntax.Node], callers: tuple[str, ...]) -> int:
        depth = 0
        for node in syntax.walk(body):
            if not isinstance(node, syntax.Call | syntax.Chain):
                continue
            name = node.function
            if name not in module.functions or module.functions[name].library:
                continue
            if name in callers:
                raise SourceError(f"'{name}' calls itself, and there is no recursion", node.span)
            if name not in depths and len(callers) <= MAX_DEPTH:
                depths[name] = depth_of([module.functions[name].body], (*callers, name))
            if depths.get(name, MAX_DEPTH) >= MAX_DEPTH:
                raise SourceError(f"calls nest more than {MAX_DEPTH} deep", node.span)
            depth = max(depth, 1 + depths[name])
        return depth

    for name, function in module.own_functions.items():
        depths[name] = depth_of([function.body], (name,))
    depth_of(module.constants, ("",))


def check_output_count(node: syntax.Chain, count: int) -> None:
    """Refuse a chain that does not name one target for each of its last function's outputs."""
    if count != len(node.outputs):
        problem = f"'{node.function}' has {count} output(s), not {len(node.outputs)}"
        raise SourceError(problem, node.span)


class TooLarge(SourceError):
    """Inlining has passed a limit. This is reported at the outermost call."""


class Expansion:
    """Counts the calls that one lowering inlines, and their nodes."""

    def __init__(self) -> None:
        self._calls = self._nodes = 0
        self._open: list[Span] = []

    @contextmanager
    def call(self, function: syntax.Function, site: Span) -> Iterator[None]:
        """Count a call that is inlined within this context. Raises TooLarge."""
        self._calls += 1
        self._nodes += function.body.uses.size
        outermost = self._open[0] if self._open else site
        if self._calls > MAX_CALLS:
            hint = "every call is inlined, so repeat by a loop and not by calls that multiply"
            raise TooLarge(f"this brings the calls to more than {MAX_CALLS}", outermost, hint=hint)
        if self._nodes > MAX_NODES:
            problem = f"inlining this makes more than {MAX_NODES} names, numbers and operations"
            raise TooLarge(problem, outermost)
        self._open.append(site)
        try:
            yield
        finally:
            self._open.pop()
