"""Every CPython's bytecode becomes these few operations.

They are those of a stack machine without CPython's bookkeeping: there is no NULL beside a callable,
no inline cache, and no fused or borrowed form.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from vsoc.support.diagnostics import Span

Name = Literal[
    "constant",  # -- value
    "load_local",  # -- value
    "store_local",  # value --
    "load_outer",  # -- value             a global, a built-in, or a variable of a closure
    "store_outer",  # value --
    "load_attribute",  # object -- value
    "store_attribute",  # value object --
    "store_item",  # value object index --
    "unary",  # a -- result               + - ~ not
    "binary",  # a b -- result            arithmetic, comparisons, `is`, `in` and []
    "call",  # function arguments -- result     (count, the last arguments' keywords)
    "tuple",  # items -- tuple
    "unpack",  # tuple -- items           the first on top
    "format",  # value [spec] -- text     (conversion, has a spec)
    "join",  # texts -- text
    "pop",  # a --
    "copy",  # a x... -- a x... a
    "swap",  # a x... b -- b x... a
    "jump",
    "branch",  # condition --             jumps if its truth equals the argument
    "for_start",  # range -- iterator     jumps to the body, or to `exit` without the iterator
    "for_next",  # iterator -- iterator   the same, for each later iteration
    "for_value",  # iterator -- iterator value
    "return",  # value --
    "unsupported",  # the argument says what
]


@dataclass(frozen=True)
class Op:
    name: Name
    argument: Any
    span: Span
    target: int | None = None
    """The index of the operation that it jumps to. The `for_` operations go there when done."""

    @property
    def stack_effect(self) -> int:
        """By how many items the stack has grown when the next operation starts."""
        match self.name:
            case "call":
                return -int(self.argument[0])
            case "tuple" | "join":
                return 1 - int(self.argument)
            case "unpack":
                return int(self.argument) - 1
            case "format":
                return -int(self.argument[1])
        return _STACK_EFFECTS.get(self.name, 0)


_STACK_EFFECTS = {
    **dict.fromkeys(("constant", "load_local", "load_outer", "copy", "for_value"), 1),
    **dict.fromkeys(("store_local", "store_outer", "binary", "pop", "branch", "return"), -1),
    "store_attribute": -2,
    "store_item": -3,
}
