"""The nodes of the loop IR that every target has.

Scopes are lexical: a name lasts from its definition to the end of that body, and an inner body may
define it again. The variables that a launch provides, such as the edges of a part, are ordinary
variables to the IR; only a printer knows how its language spells them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import ClassVar, NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name
from vsoc.support.records import record


@record
class Symbol:
    """A name of something that is neither a number nor a buffer. Each object is one variable."""

    name: str

    def __str__(self) -> str:
        return self.name


class Node(s.Statement):
    """A statement that only the loop IR has. The printer and the verifier go by its fields.

    A node with a `body` defines its names for that body, and any other for what follows it.
    """

    defining: ClassVar[tuple[str, ...]] = ()
    """The fields that hold the names which it defines."""
    describing: ClassVar[tuple[str, ...]] = ()
    """The fields in which a name is only mentioned. Those in all other fields are read."""

    def defines(self) -> list[Name | Symbol]:
        """Returns the names in its defining fields."""
        names: list[Name | Symbol] = []
        for value in (getattr(self, field) for field in self.defining):
            names += value if isinstance(value, tuple) else [value]
        return names

    def arguments(self) -> dict[str, object]:
        """Returns its fields by name, except the body and those that define."""
        names = (each.name for each in fields(self))
        return {name: getattr(self, name) for name in names if name not in (*self.defining, "body")}

    def provides(self) -> Sequence[Name]:
        """Returns the further names that it defines."""
        return ()


@record
class Block(Node):
    """A scope of its own. The title tells a reader where in the program it comes from."""

    body: s.Body
    title: str = ""


@record
class Declare(Node):
    """Defines variables that start at zero, and buffers that start empty."""

    defining = ("names",)
    names: tuple[Name, ...]


@record
class Local(Node):
    """Defines a variable, and gives it its first value."""

    defining = ("target",)
    target: Expr
    value: Expr


@record
class Let(Node):
    """Defines a constant."""

    defining = ("target",)
    target: Expr
    value: Expr


@record
class LetAll(Node):
    """Defines several constants, whose values may have parts in common."""

    defining = ("targets",)
    targets: tuple[Expr, ...]
    values: tuple[Expr, ...]


class Unrolling(NamedTuple):
    """A request to repeat a loop's body."""

    factor: int
    rotated: Mapping[Buffer, Sequence[Buffer]]
    """For each of these buffers, the copies that the repetitions store to in turn."""

    def __str__(self) -> str:
        rotations = (f"{each} in {len(copies)} copies" for each, copies in self.rotated.items())
        return ", ".join([f"unroll by {self.factor}", *rotations])


@record
class Range(Node):
    """A loop from `start` to just before `stop`. Its body may move the index, but not them."""

    defining = ("index",)
    describing = ("request",)
    index: Expr
    start: Expr
    stop: Expr
    body: s.Body
    step: int = 1
    is_backward: bool = False
    """Whether it visits the same indices from the last to the first. Its step is then 1."""
    unroll_hint: int | None = None
    """How often the target's own compiler should repeat the body; None leaves that to it."""
    request: object = None
    """What a pass has still to do with this loop, such as an Unrolling. Its type says which."""


@record
class While(Node):
    """A loop that tests its condition before each iteration."""

    condition: Expr
    body: s.Body


@record
class Poll(Node):
    """Counts work, and now and then stops the function if its call has been cancelled."""

    work: Expr | None = None
    """The number of units, or None for one."""
