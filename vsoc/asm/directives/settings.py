"""These directives read files, describe a processor and name things."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vsoc.asm.expand.expander import Expander
from vsoc.asm.ir.graph import Field, Misfit, Node, range_problem
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import Deferred, Number, as_integer
from vsoc.asm.loader import Loader
from vsoc.asm.parse.syntax import AssemblyError, is_valid_span
from vsoc.support.diagnostics import Diagnostic, Span

_FLOWS = ("jump", "branch", "call", "stop")


def register_directives(expander: Expander, loader: Loader, namespace: Namespace) -> None:
    """Give a namespace `.import`, `.wordsize`, `.type`, `.const`, `.flow` and their kin."""
    evaluator = expander.evaluators[namespace]

    def change(**settings: object) -> None:
        vars(namespace).update(settings)
        namespace.revision += 1

    def refuse_after(directive: str, is_affected: Callable[[Node], bool]) -> None:
        """Refuse to change a setting if a node has already been encoded with the old one."""
        for node in (node for graph in namespace.graphs for node in graph.nodes):
            if is_affected(node):
                note = Diagnostic("it is too late for this", node.source)
                raise AssemblyError(f"{directive} must come before code and data", notes=[note])

    def has_words(node: Node) -> bool:
        return bool(node.sem.bits or node.table or (node.placement and node.placement.fill))

    def has_order(node: Node) -> bool:
        is_cut_up = bool(node.table) and node.name in (".data", ".incbin")
        return is_cut_up or node.sem.bits > namespace.word_bits

    def set_word_size(bits: int) -> None:
        if problem := range_problem(bits, 1, 1024, 1, "the size"):
            raise AssemblyError(problem)
        if bits != namespace.word_bits:
            refuse_after(".wordsize", has_words)
        change(word_bits=bits)

    def set_endian(order: str) -> None:
        if order not in ("little", "big"):
            raise AssemblyError(f"the order is little or big, not '{order}'")
        if order != namespace.endian:
            refuse_after(".endian", has_order)
        change(endian=order)

    def set_capacity(words: int) -> None:
        if not 1 <= words <= 1 << 1024:
            raise AssemblyError("a memory cannot have that many words")
        change(capacity=words)

    def ignore_case() -> None:
        if namespace.ignores_case:
            return
        if namespace.types or not all(name.startswith(".") for name in namespace.operations):
            raise AssemblyError(".ignorecase must come before the types and operations")
        change(ignores_case=True)

    def set_radix(prefix: str, base: int) -> None:
        if not prefix or not set(prefix) <= set("$%&@!?") or not 2 <= base <= 36:
            raise AssemblyError("a prefix is made of $, %, &, @, ! and ?, and a base is 2 to 36")
        change(radixes=namespace.radixes | {prefix: base})

    def define_type(name: str, *entries: str) -> None:
        """Register a type. A symbol without a value follows the one before, as in a C enum."""
        symbols: dict[str, Any] = {}
        following = 0
        for entry in entries:
            symbol, equals, expression = (part.strip() for part in entry.partition("="))
            value = as_integer(expander.evaluate(expression)) if equals else following
            if value is None or not symbol:
                raise AssemblyError(f"'{entry}' is not a symbol, or a symbol = a known number")
            if symbol in symbols:
                raise AssemblyError(f"the type '{name}' has '{symbol}' twice")
            symbols[symbol], following = value, value + 1
        namespace.regtype(name, symbols)

    def define_constant(name: str, value: Number) -> None:
        if name in namespace.constants or name in namespace.labels:
            raise AssemblyError(f"'{name}' is defined twice")
        if name in evaluator.defines:
            hint = "write .default for a constant that -D may set"
            raise AssemblyError(f"'{name}' is already defined with -D", hint=hint)
        evaluator.check_unread(name, value)
        namespace.constants[name] = value
        if isinstance(value, Deferred) and not expander.cursor.graph.from_library:
            namespace.own_constants.append(value)
        namespace.revision += 1

    def define_default(name: str, value: Number) -> None:
        namespace.revision += 1
        if not evaluator.defined(name):
            define_constant(name, value)

    def set_origin(file: str, line: int, column: int = 0, width: int = 1) -> None:
        if not is_valid_span(file, line, column, width):
            raise AssemblyError(".loc takes a file's name, and numbers from 0 to 2147483647")
        expander.cursor.origin = Span(file, line, column, width)

    def require(condition: Number, message: str = "the assertion does not hold") -> None:
        if isinstance(condition, Deferred):
            # x | -x is negative for every x but 0.
            holds = (condition | -condition) >> (1 << 20)
            node = expander.insert_node(".assert")
            node.sem.late = (Field.condition(holds, -1, -1)._replace(message=message),)
        elif not condition:
            raise Misfit(message)

    def refuse(message: str) -> None:
        raise AssemblyError(message)

    def set_flow(kind: str, target: Number | None = None) -> None:
        nodes = expander.cursor.graph.nodes
        if kind not in _FLOWS or (kind == "stop" and target is not None):
            raise AssemblyError(".flow takes jump, branch or call with a target, or stop")
        if not nodes:
            raise AssemblyError(".flow describes the instruction before it, and there is none")
        nodes[-1].falls_through = kind in ("branch", "call")
        if target is not None:
            (nodes[-1].calls if kind == "call" else nodes[-1].targets).append(target)

    for mnemonic, types, function in (
        (".import", "str", loader.import_library),
        (".include", "str", loader.include),
        (".wordsize", "int", set_word_size),
        (".endian", "name", set_endian),
        (".capacity", "int", set_capacity),
        (".ignorecase", "", ignore_case),
        (".radix", "str, int", set_radix),
        (".type", "name, text...", define_type),
        (".const", "name, expr", define_constant),
        (".default", "name, expr", define_default),
        (".loc", "str, int", set_origin),
        (".loc", "str, int, int, int", set_origin),
        (".assert", "expr", require),
        (".assert", "expr, str", require),
        (".error", "str", refuse),
        (".flow", "name", set_flow),
        (".flow", "name, expr", set_flow),
    ):
        namespace.regmn(mnemonic, types, function)
