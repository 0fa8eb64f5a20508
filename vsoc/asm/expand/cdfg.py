"""The object `cdfg` is all of the assembler that Python segments can reach."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

from vsoc.asm.errors import MACRO_TEXT
from vsoc.asm.expand.expander import Expander
from vsoc.asm.ir.graph import Node
from vsoc.asm.ir.pools import Parameter, Scope
from vsoc.asm.ir.values import Address, Deferred, Position
from vsoc.asm.parse import syntax
from vsoc.asm.parse.syntax import AssemblyError, Block


class Cdfg:
    """An operation builds the current control-flow graph through the global `cdfg`."""

    def __init__(self, expander: Expander) -> None:
        self._expander = expander

    def insert_node(self, name: str) -> Node:
        """Append a node to the current graph."""
        return self._expander.insert_node(name)

    def asm(self, text: str, /, **values: Any) -> None:
        """Assemble text here, as a block in which these names have these values."""
        scope = self._expander.cursor.scope
        names: dict[str, Any] = {
            name: Parameter(None, scope, each) for name, each in values.items()
        }
        self.embed(_parse_macro(text)._replace(scope=Scope(names, scope, in_macro=True)))

    def embed(self, block: Block, /, **attributes: Any) -> None:
        """Assemble a block here, with labels of its own, and these attributes on its nodes."""
        if not isinstance(block, Block):
            self.error(f"embed() takes a block operand, not {type(block).__name__}")
        self._expander.embed(block, **attributes)

    def choose(self, *forms: Callable[[], object]) -> None:
        """Call each function, and keep the nodes of the first whose values prove to be in range."""
        self._expander.choose(*forms)

    def here(self) -> Deferred:
        """Return the address of the next node, in words."""
        return self._expander.here()

    def new_label(self) -> Deferred:
        """Return a label without a name, to be used as an operand and given to `place`."""
        return Address(Position("", self._expander.cursor.span))

    def place(self, label: Deferred) -> None:
        """Make a label from `new_label` stand before the next node."""
        position = label.position if isinstance(label, Address) else None
        if position is None or position.graph is not None:
            self.error("place() takes a label from new_label(), once")
        graph = self._expander.cursor.graph
        position.graph, position.index = graph, len(graph.nodes)

    def evaluate(self, expression: str) -> Any:
        """Return what an operand with this text would mean here."""
        return self._expander.evaluate(expression)

    def error(self, message: str, hint: str | None = None) -> NoReturn:
        """Refuse the current statement."""
        raise AssemblyError(str(message), hint=hint)


@lru_cache(maxsize=1024)
def _parse_macro(text: str) -> Block:
    return syntax.parse_block(text, MACRO_TEXT)
