"""A whole script."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smil2freia import smil
from smil2freia.front import elements
from smil2freia.front.context import MOST_STEPS, Context, Refusal, Scope, TooLarge, Unreachable
from smil2freia.front.source import Source, SourceError
from smil2freia.front.statements import run_body
from smil2freia.ir.statements import Function, Program
from vsoc.support.diagnostics import Diagnostic

_DEEPEST_STACK = 12_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """A chain of `elif` or of operators is a deep tree."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST_STACK))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def run_reporting(context: Context, root: ast.AST, translate: Callable[[], object]) -> None:
    """Raises SourceError with all that is wrong."""
    try:
        translate()
    except Unreachable:
        pass
    except Refusal as refusal:
        context.report(refusal)
    except TooLarge:
        message = f"with its calls and loops laid out, the script exceeds {MOST_STEPS:,} statements"
        raise SourceError([context.diagnostic(message)]) from None
    except RecursionError:
        raise SourceError([context.diagnostic("this is nested too deeply")]) from None
    found: dict[object, Diagnostic] = {}
    for each in (*context.scope.source.unsupported(root), *context.diagnostics):
        found.setdefault((each.span, each.message), each)
    if found:
        raise SourceError(
            sorted(found.values(), key=lambda e: (e.span.line, e.span.column) if e.span else ())
        )


def translate_script(source: Source, *, optimising: bool) -> tuple[Program, Context]:
    scope = Scope(source, source.outline(source.tree))
    context = Context(scope, elements.from_shape(smil.SquSE._shape), optimising=optimising)
    main = Function("main", (), (), context.code)
    run_reporting(context, source.tree, lambda: run_body(context, source.tree.body))
    return Program(source.file, [*context.functions, main]), context
