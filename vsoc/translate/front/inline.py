"""`iasm()` inserts assembler, whose effects the translator must know.

The text is assembled on its own, and its graph is walked with the stack effects of the instruction
table. So the translator follows the operand stack through inline assembler, branches included.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from vsoc.asm.assembler import Assembler
from vsoc.asm.ir.graph import Graph, Node
from vsoc.asm.ir.values import Deferred
from vsoc.asm.link.image import split_words
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.isa.code import decode
from vsoc.isa.program import new_assembler
from vsoc.isa.table import WORD_BITS, Instruction, table
from vsoc.translate.context import emitter, primitive
from vsoc.translate.errors import TranslationError


@primitive
def iasm(text: str, *arguments: Any, result: bool = False) -> Any:
    """Insert assembler into the function that is being translated.

    The arguments are pushed on the operand stack first. With `result`, the top is popped afterwards
    and returned. Anything else that the text leaves there stays for a later iasm().
    """
    if not isinstance(text, str):
        raise TranslationError(f"iasm() takes a string, not {type(text).__name__}")
    return emitter("iasm()").inline(text, arguments, bool(result))


@dataclass(frozen=True)
class Effect:
    needs: int
    """The items that must be on the stack before."""
    change: int
    registers: frozenset[int]
    """The PE registers that it names."""
    uses_memory: bool
    stores: frozenset[int]
    """The fixed addresses of data memory that it writes."""
    words: int


class _Word(NamedTuple):
    instruction: Instruction
    operands: list[tuple[str, Any]]
    """The operands, each with the type in which it is written."""

    def operand(self, index: int) -> Any:
        return self.operands[index][1]


class _State(NamedTuple):
    depth: int
    scopes: int


class Inspector:
    """This analyses the inline assembler of a translation. Each text sees the earlier ones."""

    def __init__(self) -> None:
        self._assembler: Assembler = new_assembler()
        self._effects: dict[tuple[str, str], Effect] = {}

    def effect(self, asip: str, text: str) -> Effect:
        if asip not in self._assembler.namespaces:
            self._assembler.read(f'[:{asip}] .import "asip_{asip}"', "<iasm>")
        if (asip, text) not in self._effects:
            try:
                graph = self._assembler.fragment(asip, text, "<iasm>")
                self._effects[asip, text] = _walk(graph, asip)
            except AssemblyError as error:
                raise TranslationError(
                    "the inline assembler is wrong", notes=error.diagnostics
                ) from None
        return self._effects[asip, text]


def _walk(graph: Graph, asip: str) -> Effect:
    """Follow every path through a graph, and return its effect on the stack and the registers."""
    words_of = [_words(node, asip) for node in graph.nodes]
    end = len(graph.nodes)
    states = {0: _State(0, 0)}
    todo = [0]
    lowest = 0
    for index in todo:
        if index == end:
            continue
        node, after = graph.nodes[index], states[index]
        for word in words_of[index]:
            pops, pushes = _stack_effect(node, word, asip)
            lowest = min(lowest, after.depth - pops)
            after = _State(after.depth - pops + pushes, _scopes_after(node, word, after.scopes))
        for successor in _successors(graph, index):
            if successor not in states:
                states[successor] = after
                todo.append(successor)
            elif states[successor] != after:
                raise AssemblyError(
                    "paths join after this with different numbers of stack items or open scopes",
                    node.span,
                )
    final = states.get(end, _State(0, 0))
    if final.scopes:
        raise AssemblyError("a pe.if has no pe.end in the same text", graph.nodes[-1].span)
    words = [word for own in words_of for word in own]
    registers = frozenset(register for word in words for register in _registers(word))
    uses_memory = any(word.instruction.mnemonic.startswith(("load", "store")) for word in words)
    stores = frozenset(word.operand(0) for word in words if word.instruction.mnemonic == "store")
    return Effect(-lowest, final.depth, registers, uses_memory, stores, max(end, len(words)))


def _words(node: Node, asip: str) -> list[_Word]:
    """Return a node's instructions.

    Those of a `.word` or a user's operation are decoded from bits.
    """
    if instruction := node.attributes.get("instruction"):
        return [_Word(instruction, node.attributes["operands"])]
    words = node.table or split_words(node.sem.code, node.sem.bits, WORD_BITS, None)
    found = []
    for instruction, codes in filter(None, (decode(word, asip) for word in words)):
        if instruction.flow != "next" and not node.targets:
            raise AssemblyError(
                f"this word is a `{instruction.mnemonic}`, whose way the translator cannot follow",
                node.span,
                hint="write the instruction by its name",
            )
        kinds = [each.kind for each in instruction.operands]
        operands = [
            (kind.name if code in kind.symbols.values() else "int", code)
            for kind, code in zip(kinds, codes, strict=True)
        ]
        found.append(_Word(instruction, operands))
    return found


def _stack_effect(node: Node, word: _Word, asip: str) -> tuple[int, int]:
    """Return how many items an instruction, or the routine that it calls, pops and pushes."""
    instruction = word.instruction
    if instruction.flow == "call":
        callee = _target_graph(word)
        if callee is None or not callee.from_library:
            raise AssemblyError(
                "only library routines can be called here, as their stack effect is known",
                node.span,
                hint="call assigned functions from Python",
            )
        effect = _walk(callee, asip)
        return effect.needs, effect.needs + effect.change
    n = word.operand(0) if instruction.pops.per_n or instruction.pushes.per_n else 0
    return instruction.pops.given(n), instruction.pushes.given(n)


def _target_graph(call: _Word) -> Graph | None:
    target = call.operand(0)
    label = target.label() if isinstance(target, Deferred) else None
    return label.graph if label and label.index == 0 else None


def _scopes_after(node: Node, word: _Word, scopes: int) -> int:
    name = word.instruction.mnemonic
    needed = {"pe.else": 1, "pe.end": 1}.get(name, 0)
    if name == "pe.exit":
        needed = word.operand(1) + 1
    if scopes < needed:
        raise AssemblyError(f"this {name} has no pe.if in the same text", node.span)
    return scopes + (name == "pe.if") - (name == "pe.end")


def _successors(graph: Graph, index: int) -> list[int]:
    """Return the indices of the nodes that may follow one; the graph's length means its end."""
    node = graph.nodes[index]
    if node.name == "ret":
        if not graph.from_library:
            raise AssemblyError("`ret` would skip the clean-up of the function's frame", node.span)
        return [len(graph.nodes)]
    if node.name in ("leave", "index"):
        loops = (_targets(graph, each)[0] for each in graph.nodes[index::-1] if each.name == "loop")
        end = next((end for end in loops if end > index), None)
        if end is None:
            raise AssemblyError(f"this `{node.name}` has no loop in the same text", node.span)
        return [end if node.name == "leave" else index + 1]
    targets = _targets(graph, node)
    return [*targets, index + 1] if node.falls_through else targets


def _targets(graph: Graph, node: Node) -> list[int]:
    labels = [each.label() if isinstance(each, Deferred) else None for each in node.targets]
    if not all(label and label.graph is graph for label in labels):
        raise AssemblyError("a jump must go to a label in the same text", node.span)
    return [label.index for label in labels if label]


def _registers(word: _Word) -> list[int]:
    codes = table().kinds["source"].symbols
    first, family = codes["r0"], codes["r0.left"] - codes["r0"]
    return [
        value if kind == "register" else (value - first) % family
        for kind, value in word.operands
        if kind == "register" or (kind == "source" and value < codes["x.low"])
    ]
