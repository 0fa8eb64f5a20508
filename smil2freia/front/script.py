"""Translates a whole script, and gathers its errors."""

from __future__ import annotations

import ast
from collections.abc import Callable

from smil2freia.front import elements, names
from smil2freia.front.context import Context, Refusal, Scope, Unreachable
from smil2freia.front.limits import TooLarge
from smil2freia.front.source import Source, SourceError
from smil2freia.front.statements import run_body
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.statements import Function, Program
from smil2freia.ops.shapes import SQUARE
from smil2freia.passes.report import Report
from vsoc.support.diagnostics import Diagnostic


def _unknown(context: Context, root: ast.AST) -> list[Diagnostic]:
    """Report the members that SMIL lacks, also in code that never runs."""
    nodes = list(ast.walk(root))
    imports = (each for node in nodes if isinstance(node, ast.Import) for each in node.names)
    aliases = {e.asname or e.name for e in imports if names.MODULES.get(e.name) == names.SMIL}
    aliases -= {e.arg for e in nodes if isinstance(e, ast.arg)}
    aliases -= {e.id for e in nodes if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store)}
    found = []
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in aliases:
            context.node = node
            try:
                names.member(context, names.SMIL, node.attr)
            except Refusal as refusal:
                found += [refusal.diagnostic] if refusal.diagnostic else []
    return found


def run_reporting(context: Context, root: ast.AST, translate: Callable[[], object]) -> None:
    """Run a translation, and then raise SourceError with all that is wrong, if anything is."""
    try:
        translate()
    except Unreachable:
        pass
    except Refusal as refusal:
        context.report(refusal)
    except TooLarge as excess:
        raise SourceError([context.diagnostic(str(excess))]) from None
    except RecursionError:
        raise SourceError([context.diagnostic("this is nested too deeply")]) from None
    found: dict[object, Diagnostic] = {}
    source = context.scope.source
    for each in (*source.unsupported(root), *context.diagnostics, *_unknown(context, root)):
        found.setdefault((each.span, each.message), each)
    if found:
        raise SourceError(
            sorted(found.values(), key=lambda e: (e.span.line, e.span.column) if e.span else ())
        )


@deep_recursion()
def translate_script(source: Source, *, optimising: bool) -> tuple[Program, Report]:
    """Return the IR, and the report that the passes go on with. Raises SourceError."""
    scope = Scope(source, source.symbols(source.tree))
    context = Context(scope, elements.from_shape(SQUARE), optimising=optimising)
    main = Function("main", (), (), context.code)
    run_reporting(context, source.tree, lambda: run_body(context, source.tree.body))
    return Program(source.file, [*context.functions, main]), Report(optimising, context.rewrites)
