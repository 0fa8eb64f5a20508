"""What the compiler knows of a device."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    """The defaults are those of a common GPU."""

    name: str = "a common GPU"
    items: int = 256
    """In a work-group; a power of two. A CPU has one, whose loops its compiler vectorises."""
    local_bytes: int = 32 << 10
    """Half is for tiles, a quarter for histograms and a quarter for the tree of a reduction."""
    parameter_bytes: int = 1024
    has_doubles: bool = True
    divides_exactly: bool = True
    """Whether division and square roots of floats are correctly rounded."""
    keeps_subnormals: bool = True
    has_long_atomics: bool = True

    @property
    def build_options(self) -> list[str]:
        return ["-cl-std=CL1.2", "-w"] + ["-cl-fp32-correctly-rounded-divide-sqrt"] * (
            self.divides_exactly
        )

    def shortcomings(self) -> list[str]:
        """What it lacks, and what is done about that."""
        division = "it is done in doubles" if self.has_doubles else "blocks with it run on the host"
        lacks = {
            "doubles: blocks with them run on the host": self.has_doubles,
            f"correctly rounded division and sqrt: {division}": self.divides_exactly,
            "subnormal floats: blocks with floats run on the host": self.keeps_subnormals,
            "64-bit atomics: histograms of longs run on the host": self.has_long_atomics,
        }
        return [f"the device lacks {what}" for what, has_it in lacks.items() if not has_it]
