"""iasm(), and what the translator must know about the text in it.

The text is assembled on its own, and its graph is walked with the stack effects of the instruction
table. So the translator follows the operand stack through inline assembler, branches included.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from vsoc.asm.assembler import Assembler
from vsoc.asm.graph import Graph, Node
from vsoc.asm.syntax import AssemblyError
from vsoc.asm.values import Deferred
from vsoc.isa.program import new_assembler
from vsoc.isa.table import Instruction, table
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
    """The PE registers that it names. A word that is no known instruction may use pe.pixel."""
    uses_memory: bool
    words: int


class _State(NamedTuple):
    depth: int
    scopes: int


class Inspector:
    """Analyses the inline assembler of one translation, where each text sees the earlier ones."""

    def __init__(self) -> None:
        self._assembler: Assembler = new_assembler()
        self._effects: dict[tuple[str, str], Effect] = {}

    def effect(self, asip: str, text: str) -> Effect:
        if asip not in self._assembler.namespaces:
            self._assembler.read(f'[:{asip}] .import "asip_{asip}"', "<iasm>")
        if (asip, text) not in self._effects:
            try:
                self._effects[asip, text] = _walk(self._assembler.fragment(asip, text, "<iasm>"))
            except AssemblyError as error:
                raise TranslationError(
                    "the inline assembler is wrong", notes=error.diagnostics
                ) from None
        return self._effects[asip, text]


def _walk(graph: Graph) -> Effect:
    end = len(graph.nodes)
    states = {0: _State(0, 0)}
    todo = [0]
    lowest = 0
    for index in todo:
        if index == end:
            continue
        node = graph.nodes[index]
        pops, pushes = _stack_effect(node)
        depth = states[index].depth - pops
        lowest = min(lowest, depth)
        after = _State(depth + pushes, _scopes_after(node, states[index].scopes))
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
    registers = frozenset(register for node in graph.nodes for register in _registers(node))
    uses_memory = any(node.name.startswith(("load", "store")) for node in graph.nodes)
    return Effect(-lowest, final.depth, registers, uses_memory, end)


def _instruction(node: Node) -> Instruction | None:
    """None for a word that the table does not describe, which is taken to leave the stack alone."""
    return node.attributes.get("instruction")


def _operands(node: Node) -> list[Any]:
    return [value for _, value in node.attributes.get("operands", ())]


def _stack_effect(node: Node) -> tuple[int, int]:
    instruction = _instruction(node)
    if instruction is None:
        return 0, 0
    if instruction.flow == "call":
        callee = _target_graph(node)
        if callee is None or not callee.from_library:
            raise AssemblyError(
                "only library routines can be called here, as their stack effect is known",
                node.span,
                hint="call assigned functions from Python",
            )
        effect = _walk(callee)
        return effect.needs, effect.needs + effect.change
    n = _operands(node)[0] if instruction.pops.per_n or instruction.pushes.per_n else 0
    return instruction.pops.given(n), instruction.pushes.given(n)


def _target_graph(node: Node) -> Graph | None:
    target = next(iter(_operands(node)), None)
    label = target.label() if isinstance(target, Deferred) else None
    return label.graph if label and label.index == 0 else None


def _scopes_after(node: Node, scopes: int) -> int:
    needed = {"pe.else": 1, "pe.end": 1}.get(node.name, 0)
    if node.name == "pe.exit":
        needed = _operands(node)[1] + 1
    if scopes < needed:
        raise AssemblyError(f"this {node.name} has no pe.if in the same text", node.span)
    return scopes + (node.name == "pe.if") - (node.name == "pe.end")


def _successors(graph: Graph, index: int) -> list[int]:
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
    return _targets(graph, node) + [index + 1] * node.falls_through


def _targets(graph: Graph, node: Node) -> list[int]:
    labels = [each.label() if isinstance(each, Deferred) else None for each in node.targets]
    if not all(label and label.graph is graph for label in labels):
        raise AssemblyError("a jump must go to a label in the same text", node.span)
    return [label.index for label in labels if label]


def _registers(node: Node) -> list[int]:
    if _instruction(node) is None:
        return [0]
    codes = table().kinds["source"].symbols
    first, family = codes["r0"], codes["r0.left"] - codes["r0"]
    return [
        value if kind == "register" else (value - first) % family
        for kind, value in node.attributes.get("operands", ())
        if kind == "register" or (kind == "source" and value < codes["x.low"])
    ]
