"""A script's syntax tree and comments, and what can be said about it without types."""

from __future__ import annotations

import ast
import io
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from vsoc.support.diagnostics import Diagnostic, Error, Span
from vsoc.support.files import MAX_TEXT_BYTES, PathLike, check_length, decode_text, read_bytes
from vsoc.support.properties import cached_property

Definition = ast.FunctionDef | ast.Lambda
_MAX_LENGTH = 1 << 20
_LOOPS = (ast.For, ast.While)
_UNSUPPORTED: dict[type, tuple[str, str | None]] = {
    ast.ClassDef: ("a class", None),
    ast.Try: ("`try`", "a SMIL call that fails returns a negative code, which `if` can test"),
    ast.TryStar: ("`try`", None),
    ast.With: ("`with`", None),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.Nonlocal: ("`nonlocal`", "return the value instead"),
    ast.Dict: ("a dict", "use tuples, or `if` and `elif`"),
    ast.DictComp: ("a dict", None),
    ast.Set: ("a set", "use a tuple"),
    ast.SetComp: ("a set", None),
    ast.Yield: ("a generator", None),
    ast.YieldFrom: ("a generator", None),
    ast.AsyncFunctionDef: ("`async`", None),
    ast.NamedExpr: ("`:=`", "assign on a line of its own"),
}


class SourceError(Error):
    """The script is wrong, or uses what cannot be compiled."""


class Source:
    def __init__(self, file: str, text: str, *, is_cell: bool = False) -> None:
        """A notebook's cell may have `await` outside a function."""
        check_length(text, file, _MAX_LENGTH)
        self.file, self.text = file, text
        self._lines = text.split("\n")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.tree = ast.parse(text, file)
                flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if is_cell else 0
                compile(self.tree, file, "exec", flags, dont_inherit=True)  # finds a stray `break`
        except SyntaxError as error:
            line = min(error.lineno or 1, len(self._lines))
            span = Span(file, line, error.offset or 0, text=self._lines[line - 1])
            raise SourceError(error.msg, span) from None
        except (ValueError, RecursionError, MemoryError) as error:
            reason = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise SourceError(f"cannot parse '{file}': {reason}") from None
        self._symbol_tables: dict[ast.AST, SymbolTable] = {}

    @staticmethod
    def read(path: PathLike) -> Source:
        return Source.decode(read_bytes(path, MAX_TEXT_BYTES), path)

    @staticmethod
    def decode(data: bytes, path: PathLike) -> Source:
        """Parse a script's bytes in the encoding that they declare, as Python would."""
        try:
            text = data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
        except (SyntaxError, UnicodeError, LookupError):
            text = decode_text(data, path)
        return Source(str(path), text.replace("\r\n", "\n").replace("\r", "\n"))

    def span(self, node: ast.stmt | ast.expr) -> Span:
        line = self._lines[node.lineno - 1]
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        first, last = (
            len(line.encode()[:each].decode(errors="ignore")) for each in (node.col_offset, end)
        )
        return Span(self.file, node.lineno, first + 1, max(last - first, 1), line)

    def line_span(self, line: int) -> Span:
        return Span(self.file, line, text="".join(self._lines[line - 1 : line]))

    def symbols(self, node: ast.Module | Definition) -> SymbolTable:
        if node not in self._symbol_tables:
            self._symbol_tables[node] = SymbolTable(node)
        return self._symbol_tables[node]

    @cached_property
    def comments(self) -> dict[ast.stmt, list[str]]:
        """Each statement's comments, from its own lines and above it. The last has the rest too."""
        statements = sorted(
            (each for each in ast.walk(self.tree) if isinstance(each, ast.stmt)),
            key=lambda each: (each.lineno, each.col_offset),
        )
        found: dict[ast.stmt, list[str]] = {}
        index = 0
        for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
            line = token.start[0]
            is_directive = line <= 2 and (token.string.startswith("#!") or "coding" in token.string)
            if token.type == tokenize.COMMENT and statements and not is_directive:
                while index + 1 < len(statements) and _last_own_line(statements[index]) < line:
                    index += 1
                if text := token.string.lstrip("#").strip():
                    found.setdefault(statements[index], []).append(text)
        return found

    @cached_property
    def changed_globals(self) -> set[str]:
        return {name for n in ast.walk(self.tree) if isinstance(n, ast.Global) for name in n.names}

    @cached_property
    def read_names(self) -> set[str]:
        names = (each for each in ast.walk(self.tree) if isinstance(each, ast.Name))
        return {each.id for each in names if isinstance(each.ctx, ast.Load)}

    @cached_property
    def tested_for_none(self) -> set[str]:
        """The names that are compared with None, or used as a condition."""
        tested: list[ast.expr] = []
        for node in ast.walk(self.tree):
            operands = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
            if any(isinstance(each, ast.Constant) and each.value is None for each in operands):
                tested += operands
            elif isinstance(node, ast.BoolOp):
                tested += node.values
            elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                tested.append(node.operand)
            elif isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
                tested.append(node.test)
        return {each.id for each in tested if isinstance(each, ast.Name)}

    def unsupported(self, root: ast.AST) -> Iterator[Diagnostic]:
        """Report each construct that cannot be compiled, also in code that never runs."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.stmt | ast.expr) and type(node) in _UNSUPPORTED:
                what, hint = _UNSUPPORTED[type(node)]
                yield Diagnostic(f"{what} cannot be compiled", self.span(node), hint)
            else:
                waiting += ast.iter_child_nodes(node)


def is_reported(node: ast.AST) -> bool:
    """Return whether `Source.unsupported` has an error for this node already."""
    return type(node) in _UNSUPPORTED


def _last_own_line(statement: ast.stmt) -> int:
    return statement.lineno if hasattr(statement, "body") else statement.end_lineno or 0


def stored_names(nodes: Iterable[ast.AST]) -> list[str]:
    """List the names that the nodes assign in their own scope, once for each assignment."""
    names = []
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.alias):
            names.append((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif not isinstance(node, ast.Lambda | ast.ListComp | ast.GeneratorExp):
            waiting += ast.iter_child_nodes(node)
    return names


def _mentions(node: ast.AST) -> Counter[str]:
    return Counter(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


class SymbolTable:
    """The names of a function, or of the module."""

    def __init__(self, node: ast.Module | Definition) -> None:
        body: list[ast.AST] = list(node.body) if isinstance(node.body, list) else [node.body]
        everything = list(ast.walk(node))
        arguments = [] if isinstance(node, ast.Module) else ast.walk(node.args)
        stores = Counter(stored_names(body) + [e.arg for e in arguments if isinstance(e, ast.arg)])
        in_loops = stored_names(each for each in everything if isinstance(each, _LOOPS))
        declared = [] if isinstance(node, ast.Module) else everything
        self.globals = {n for each in declared if isinstance(each, ast.Global) for n in each.names}
        self.locals = set(stores) - self.globals
        self.assigned_once = {name for name, count in stores.items() if count == 1} - set(in_loops)
        returns = (each for each in declared if isinstance(each, ast.Return))
        self.returned = {name for each in returns for name in _mentions(each)}
        self._mentions = _mentions(node)
        self._loop_locals: dict[ast.AST, set[str]] = {}

    def local_to(self, loop: ast.For | ast.While) -> set[str]:
        """Return the names that each iteration assigns before use, and that nothing else uses."""
        if loop not in self._loop_locals:
            seen = set(_mentions(loop.iter if isinstance(loop, ast.For) else loop.test))
            fresh = set(stored_names([loop.target])) - seen if isinstance(loop, ast.For) else set()
            for statement in loop.body:
                if isinstance(statement, ast.Assign):
                    seen |= set(_mentions(statement.value))
                    fresh |= set(stored_names(statement.targets)) - seen
                elif isinstance(statement, _LOOPS):
                    fresh |= self.local_to(statement)
                seen |= set(_mentions(statement))
            inside = _mentions(loop)
            fresh = set() if loop.orelse else fresh
            self._loop_locals[loop] = {
                name for name in fresh if inside[name] == self._mentions[name]
            }
        return self._loop_locals[loop]
