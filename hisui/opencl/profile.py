"""What the compiler knows of a device."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from hisui.ir.ops import Op

MAY_BE_FUSED = (Op.MUL, Op.DIV)  # a division by a power of two becomes a product


class Fusing(Enum):
    """When a driver makes one operation of a product and a sum."""

    NEVER = auto()
    UNLESS_GUARDED = auto()
    """Not if the product goes through a volatile variable."""
    ALWAYS = auto()


@dataclass(frozen=True)
class Profile:
    """The defaults are those of a common GPU."""

    name: str = "a common GPU"
    items: int = 256
    """In a work-group; a power of two. A CPU has one, whose loops its compiler vectorises."""
    local_bytes: int = 32 << 10
    """Half is for tiles, a quarter for histograms and a quarter for the tree of a reduction."""
    constant_bytes: int = 64 << 10
    constant_count: int = 8
    """Of variables in constant memory."""
    parameter_bytes: int = 1024
    has_doubles: bool = True
    divides_exactly: bool = True
    """Whether division and square roots of floats are correctly rounded."""
    keeps_subnormals: bool = True
    has_long_atomics: bool = True
    fusing: Fusing = Fusing.NEVER

    @property
    def build_options(self) -> list[str]:
        return ["-cl-std=CL1.2", "-w"] + ["-cl-fp32-correctly-rounded-divide-sqrt"] * (
            self.divides_exactly
        )

    def shortcomings(self) -> list[str]:
        """What it lacks, and what is done about that."""
        division = "it is done in doubles" if self.has_doubles else "blocks with it run on the host"
        products = (
            "blocks with products of reals run on the host"
            if self.fusing is Fusing.ALWAYS
            else "each product of reals is stored first"
        )
        lacks = {
            f"unfused multiplication: {products}": self.fusing is Fusing.NEVER,
            "doubles: blocks with them run on the host": self.has_doubles,
            f"correctly rounded division and sqrt: {division}": self.divides_exactly,
            "subnormal floats: blocks with floats run on the host": self.keeps_subnormals,
            "64-bit atomics: histograms of longs run on the host": self.has_long_atomics,
        }
        return [f"the device lacks {what}" for what, has_it in lacks.items() if not has_it]
