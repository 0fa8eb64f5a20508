"""The syntax tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hisui.signature import Parameter
from vsoc.support.diagnostics import Span


@dataclass(frozen=True, eq=False)
class Node:
    """One kind for all, with `value` and `parts` as below.

    Expressions                                 Statements
    number, real   the number                   assign  operator or ""; target, value
    name           the name                     call    function; inputs, outputs (both lists)
    cast           type; operand                do      an apply
    unary, binary  operator; operands           if      condition, body, otherwise (lists)
    choice         condition, yes, no           while   condition, body
    member         name; owner                  break
    members        names; owner                 each    unit (a cast of a name), range, body
    index          owner, indices...            block   statements...
    apply          function; arguments...
    list, group    items...
    """

    kind: str
    value: Any
    parts: tuple[Node, ...]
    span: Span


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    body: tuple[Node, ...]
    span: Span
    is_fragment: bool = False
    """A piece of a stream function, whose outputs may stay without a value."""


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    constants: list[Node] = field(default_factory=list)
    imported: set[Path] = field(default_factory=set)
    """The files whose functions and constants it has."""


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    todo = list(nodes)[::-1]
    while todo:
        yield (node := todo.pop())
        todo += node.parts[::-1]


def root_name(target: Node) -> str | None:
    """The variable in `(int)a`, `a.R` or `a[i][j]`."""
    while target.kind in ("cast", "member", "members", "index"):
        target = target.parts[0]
    return str(target.value) if target.kind == "name" else None


def changes(nodes: Iterable[Node]) -> Counter[str | None]:
    """How many places may change each variable."""
    found: Counter[str | None] = Counter()
    for node in walk(nodes):
        if node.kind == "assign":
            found[root_name(node.parts[0])] += 1
        elif node.kind == "call":
            found.update(map(root_name, node.parts[1].parts))
        elif node.kind == "apply" and node.value == "emit":
            found.update(map(root_name, node.parts[:1]))
    return found


def replaced(nodes: Iterable[Node]) -> set[str | None]:
    """The variables that may be assigned as a whole."""
    targets = [node.parts[0] for node in walk(nodes) if node.kind == "assign"]
    targets += [each for node in walk(nodes) if node.kind == "call" for each in node.parts[1].parts]
    return {root_name(each) for each in targets if each.kind in ("name", "cast")}


def appended(nodes: Iterable[Node]) -> set[str | None]:
    emits = (node for node in walk(nodes) if node.kind == "apply" and node.value == "emit")
    return {root_name(node.parts[0]) for node in emits if node.parts}


def names(nodes: Iterable[Node]) -> set[str]:
    return {node.value for node in walk(nodes) if node.kind == "name"}
