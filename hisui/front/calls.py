"""The limits on calls. Every call is inlined, so their number counts, and recursion must end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.signature import LISTS, Parameter, has_streams
from vsoc.support.diagnostics import Diagnostic, Span

MAX_CALLS = 20_000
MAX_DEPTH = 24
MAX_RECURSION = 32
MAX_UNROLLED = 256
MAX_NODES = 1 << 20  # about as many as the longest file can have
_ENDING = "count down a (const int)n, and make the call only under if (n > 0)"


def check_call_graph(module: syntax.Module) -> None:
    """Refuse recursion that no constant can end, and calls that nest too deeply."""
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
                _check_cycle([module.functions[it] for it in callers[callers.index(name) :]], node)
                continue
            if name not in depths and len(callers) <= MAX_DEPTH:
                depths[name] = depth_of([module.functions[name].body], (*callers, name))
            if depths.get(name, MAX_DEPTH) >= MAX_DEPTH:
                raise SourceError(f"calls nest more than {MAX_DEPTH} deep", node.span)
            depth = max(depth, 1 + depths[name])
        return depth

    for name, function in module.own_functions.items():
        depths[name] = depth_of([function.body], (name,))
    depth_of(module.constants, ("",))


def _check_cycle(cycle: list[syntax.Function], call: syntax.Call | syntax.Chain) -> None:
    """Refuse functions that call each other, unless one has a const or a list to count down."""
    problem = f"'{call.function}' calls itself, and recursion must end while compiling"
    if any(has_streams(each.inputs + each.outputs) for each in cycle):
        hint = "recurse in a function of images, and call that for each frame"
        raise SourceError(
            f"'{call.function}' calls itself, which a stream function cannot", call.span, hint=hint
        )
    if not any(it.is_const or it.type in LISTS for each in cycle for it in each.inputs):
        raise SourceError(problem, call.span, hint=_ENDING)


def check_input_count(function: syntax.Function, count: int, site: Span) -> None:
    most = len(function.inputs)
    if not (least := most - len(function.defaults)) <= count <= most:
        counts = f"{least} to {most}" if least < most else most
        notes = [Diagnostic("it is defined here", function.span)]
        raise SourceError(
            f"'{function.name}' takes {counts} input(s), not {count}", site, notes=notes
        )


def left_out(function: syntax.Function, count: int) -> list[tuple[Parameter, syntax.Expression]]:
    """Return the inputs after the first `count`, each with its default."""
    first_optional = len(function.inputs) - len(function.defaults)
    defaults = function.defaults[count - first_optional :]
    return list(zip(function.inputs[count:], defaults, strict=True))


def only_output(function: syntax.Function, node: syntax.Return) -> Parameter:
    """Return the output that a `return` with a value gives it to."""
    if len(function.outputs) != 1:
        names = " ".join(f"{each.name} = ...;" for each in function.outputs)
        problem = f"'{function.name}' has several outputs, so return takes no value"
        raise SourceError(problem, node.span, hint=f"write {names} return;")
    return function.outputs[0]


def check_output_count(node: syntax.Chain, count: int) -> None:
    """Refuse a chain that does not name one target for each of its last function's outputs."""
    if count != len(node.outputs):
        problem = f"'{node.function}' has {count} output(s), not {len(node.outputs)}"
        raise SourceError(problem, node.span)


class TooLarge(SourceError):
    """Inlining has passed a limit. It is reported at the outermost call, or a recursive one."""


class Expansion:
    """Counts the calls that one lowering inlines, and their nodes."""

    def __init__(self) -> None:
        self._calls = self._nodes = 0
        self._open: list[Span] = []
        self._functions: list[syntax.Function] = []

    def is_open(self, function: syntax.Function) -> bool:
        """Tell whether a call of the function would be a recursive one."""
        return function in self._functions

    def unroll(self, loop: syntax.ForEach, turns: int) -> None:
        """Count the copies of a loop's body. Raises TooLarge."""
        self._nodes += max(turns, 0) * loop.body.uses.size
        if turns > MAX_UNROLLED or self._nodes > MAX_NODES:
            limit = f"{MAX_UNROLLED} turns" if turns > MAX_UNROLLED else f"{MAX_NODES} operations"
            problem = (
                f"'{loop.unit.name}' is needed as a constant, but unrolling gives more than {limit}"
            )
            raise TooLarge(problem, loop.span)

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
        depth = self._functions.count(function)
        if depth >= MAX_RECURSION:
            raise _endless(function, depth, site)
        self._open.append(site)
        self._functions.append(function)
        try:
            yield
        except RecursionError:
            if not depth:
                raise
            raise _endless(function, depth, site) from None
        finally:
            self._functions.pop()
            self._open.pop()


def _endless(function: syntax.Function, depth: int, site: Span) -> TooLarge:
    problem = f"the recursion of '{function.name}' has not ended after {depth} calls"
    return TooLarge(problem, site, hint=f"{_ENDING}; for more steps, use a loop")
