"""What the compiler knows of a device."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from hisui.ir.ops import Op

CONTRACTIBLE = (Op.MUL, Op.DIV)  # a division by a power of two becomes a product


class Contraction(Enum):
    """When a driver makes a fused multiply-add of a product and a sum, which changes the bits."""

    NEVER = auto()
    UNLESS_STORED = auto()
    """It does so unless the product goes through a volatile variable."""
    ALWAYS = auto()


@dataclass(frozen=True)
class Profile:
    """A device's limits and features. The defaults are those of a common GPU."""

    name: str = "a common GPU"
    items: int = 256
    """The size of a work-group, a power of two. A CPU has 1, and its driver vectorises loops."""
    local_bytes: int = 32 << 10
    constant_bytes: int = 64 << 10
    constant_count: int = 8
    """The most variables that constant memory may hold."""
    parameter_bytes: int = 1024
    has_doubles: bool = True
    divides_exactly: bool = True
    """Whether division and square roots of floats are correctly rounded."""
    keeps_subnormals: bool = True
    has_long_atomics: bool = True
    contraction: Contraction = Contraction.NEVER

    # Three uses share the local memory.

    @property
    def tile_bytes(self) -> int:
        return self.local_bytes // 2

    @property
    def histogram_bytes(self) -> int:
        return self.local_bytes // 4

    @property
    def tree_bytes(self) -> int:
        return self.local_bytes // 4
