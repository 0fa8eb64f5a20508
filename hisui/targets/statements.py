"""Prints the scopes, variables and loops of the loop IR, which all languages like C spell alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, name_text, postorder
from hisui.ir.printer import spell
from hisui.loops.nodes import Block, Declare, Let, LetAll, Local, Range, While
from hisui.targets.writer import Writer, bare

_NAMES_IN_A_LINE = 6


class StatementPrinter(ABC):
    """A target adds its types and its expressions, and extends `statement` with its own nodes."""

    empty_initialiser = "{}"
    """What follows a name in a declaration, to start it at zero."""

    def __init__(self, out: Writer) -> None:
        self.out = out
        self._inlined: dict[Expr, str] = {}

    @abstractmethod
    def type_of(self, name: Name) -> str:
        """Spells the type of a buffer or of an expression."""

    @abstractmethod
    def node_text(self, node: Expr, args: list[str]) -> str:
        """Spells one operation, given the text of its operands."""

    @abstractmethod
    def unroll_pragma(self, factor: int) -> str:
        """Spells the line that asks the target's compiler to unroll the next loop."""

    def name(self, name: Name) -> str:
        return self.node_text(name, []) if isinstance(name, Expr) else name_text(name)

    def exprs(self, roots: Iterable[Expr]) -> list[str]:
        """Spells expressions, after writing a constant for each part that is shared or long."""

        def bind(node: Expr, text: str) -> str:
            return self.out.define(self.type_of(node), bare(text))

        return spell(list(roots), self.node_text, bind)

    def expr(self, root: Expr) -> str:
        """Spells one expression as `exprs` does, without brackets around it."""
        return bare(self.exprs([root])[0])

    def inline(self, root: Expr) -> str:
        """Spells a short expression and writes nothing, as the head of a loop needs."""
        known = self._inlined
        if root not in known:
            for node in postorder([root], known):
                known[node] = self.node_text(node, [known[arg] for arg in node.args])
        return known[root]

    def body(self, body: Iterable[s.Statement]) -> None:
        for each in body:
            self.statement(each)

    def statement(self, statement: s.Statement) -> None:
        out = self.out
        match statement:
            case s.Assign(target, value):
                out.line(f"{self.name(target)} = {self.expr(value)};")
            case Let(target, value):
                out.line(f"const {self.type_of(target)} {self.name(target)} = {self.expr(value)};")
            case LetAll(targets, values):
                for target, text in zip(targets, self.exprs(values), strict=True):
                    out.line(f"const {self.type_of(target)} {self.name(target)} = {bare(text)};")
            case Local(target, value):
                out.line(f"{self.type_of(target)} {self.name(target)} = {self.expr(value)};")
            case Declare(names):
                self._declare(names)
            case s.If(condition, (s.Break(),), ()):
                out.line(f"if ({self.expr(condition)}) break;")
            case s.If(condition):
                out.branch(statement, self.expr(condition), self.body)
            case s.Break():
                out.line("break;")
            case Block(body, title):
                if title:
                    out.line(f"// {title}")
                self.nested("", body)
            case s.Loop(body):
                self.nested("for (;;)", body)
            case While(condition, body):
                self.nested(f"while ({bare(self.inline(condition))})", body)
            case s.For(index, start, stop, body):
                bounds = map(bare, self.exprs([start, stop]))
                with out.counted(self.type_of(index), self.name(index), *bounds):
                    self.body(body)
            case Range():
                self._range(statement)
            case _:
                raise AssertionError(f"{type(self).__name__} met a {type(statement).__name__}")

    def nested(self, head: str, body: s.Body) -> None:
        """Writes a body in braces."""
        with self.out.block(head):
            self.body(body)

    def _declare(self, names: Iterable[Name]) -> None:
        by_type: dict[str, list[str]] = {}
        for name in names:
            text = self.name(name) + self.empty_initialiser
            by_type.setdefault(self.type_of(name), []).append(text)
        for kind, texts in by_type.items():
            for start in range(0, len(texts), _NAMES_IN_A_LINE):
                self.out.line(f"{kind} {', '.join(texts[start : start + _NAMES_IN_A_LINE])};")

    def _range(self, loop: Range) -> None:
        kind, index = self.type_of(loop.index), self.name(loop.index)
        start, stop = self.inline(loop.start), self.inline(loop.stop)
        if loop.unroll_hint is not None:
            self.out.line(self.unroll_pragma(loop.unroll_hint))
        if loop.is_backward:
            head = f"for ({kind} {index} = {bare(stop)}; {index}-- > {start};)"
        else:
            advance = f"++{index}" if loop.step == 1 else f"{index} += {loop.step}"
            head = f"for ({kind} {index} = {bare(start)}; {index} < {stop}; {advance})"
        self.nested(head, loop.body)
