"""The standard library's functions join a program, but keep a namespace of their own.

So a program's functions and constants never change what the library means. And as users do not read
the library, whatever happens inside it is reported at their call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import library, syntax
from hisui.front.context import Context
from hisui.ir import statements as s
from vsoc.support.diagnostics import Span


def link(
    module: syntax.Module,
    text: str,
    parse: Callable[[library.Entry], syntax.Module],
    *,
    with_private: bool,
) -> None:
    """Give the module those functions of the library's text that it calls and does not define."""
    entries, home = library.entries(text), syntax.Module()

    def load(name: str) -> syntax.Function:
        if name not in home.functions:
            function = replace(parse(entries[name]).functions[name], library=home)
            home.functions[name] = function
            for callee in _callees([function.body]):
                if callee in entries:
                    load(callee)
        return home.functions[name]

    for name in _callees([*module.constants, *(each.body for each in module.functions.values())]):
        is_visible = name in entries and (with_private or library.is_public(name))
        if is_visible and name not in module.functions:
            module.functions[name] = load(name)


def _callees(nodes: Iterable[syntax.Node]) -> list[str]:
    calls = (node for node in syntax.walk(nodes) if isinstance(node, syntax.Call | syntax.Chain))
    return [node.function for node in calls]


@contextmanager
def namespace_of(function: syntax.Function, context: Context, site: Span) -> Iterator[None]:
    """Enclose the inlining of a call. If it enters the library, change names and spans to suit."""
    if function.library is None or function.library is context.module:
        yield
        return
    outer, start = (context.module, context.globals), len(context.out)
    context.module, context.globals = function.library, {}
    try:
        yield
    except SourceError as error:
        found = error.diagnostics[0]
        raise type(error)(found.message, site, hint=found.hint) from None
    finally:
        context.module, context.globals = outer

    def moved(statement: s.Statement) -> list[s.Statement]:
        return [replace(statement, span=site) if getattr(statement, "span", None) else statement]

    context.out[start:] = s.transform(context.out[start:], moved)
