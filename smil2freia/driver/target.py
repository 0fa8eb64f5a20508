"""What a target is. `targets/registry.py` lists the ones that exist.

Every target is a `Target`. One that can write a program is also a `Builder`, and one that `jit` can
use is also a `Loader`. Its constructor takes its own options, by keyword.

A `run` that finds its program in the cache must not pay for loading the compiler. So this module,
and a target's own `target.py`, import the compiler only inside functions.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

from vsoc.support.files import MAX_TEXT_BYTES, read_bytes

if TYPE_CHECKING:
    from smil2freia.driver.explain import Baseline
    from smil2freia.front.source import Source
    from smil2freia.fusion.groups import Fusion
    from smil2freia.ir.statements import Program
    from smil2freia.passes.report import Report

ScheduleT = TypeVar("ScheduleT")
ScheduleT_contra = TypeVar("ScheduleT_contra", contravariant=True)
Outcome = tuple[list[Any], tuple[str, int, bytes] | None]
"""A call's results, and the kind, the line and the message of its failure if it had one."""


@dataclass(frozen=True)
class Script:
    """A script's bytes, read once, so that what is cached is what its key was made of."""

    path: str
    data: bytes
    optimising: bool

    @staticmethod
    def read(path: str, *, optimising: bool) -> Script:
        return Script(path, read_bytes(path, MAX_TEXT_BYTES), optimising)

    def parse(self) -> Source:
        from smil2freia.front.source import Source

        return Source.decode(self.data, self.path)


@dataclass
class Schedule:
    """A program after all passes. A target that decides more has a subclass for that."""

    program: Program
    report: Report


@dataclass
class FusedSchedule(Schedule):
    fusion: Fusion
    """It has chosen the kernels, and knows why each other operator is a call."""


class Target(Protocol[ScheduleT]):
    """A way to run a script."""

    def schedule(self, program: Program, report: Report) -> ScheduleT:
        """Run the passes on the front end's program, with this target's choice of kernels."""

    def emit(self, schedule: ScheduleT, suffix: str = "") -> str:
        """Return the code. The suffix of the output's name may choose among several texts."""

    def explain(self, schedule: ScheduleT, baseline: Baseline) -> list[str]:
        """Return the sections that `explain` prints. One of them is the baseline's summary."""

    def run(self, script: Script, arguments: list[str]) -> int:
        """Run a script in this process or in its place, and return its exit status."""


@runtime_checkable
class Builder(Protocol[ScheduleT_contra]):
    """A target whose programs can be kept as files."""

    def build(self, schedule: ScheduleT_contra) -> bytes:
        """Return the content of an executable file."""


class LoadedFunction(Protocol):
    """A jitted function's code for one set of argument types."""

    def call(self, arguments: list[Any]) -> Outcome:
        """Run it on numbers, bytes and arrays. An array that it resizes is replaced in the list."""


@runtime_checkable
class Loader(Protocol[ScheduleT_contra]):
    """A target that `jit` can use."""

    def load(self, schedule: ScheduleT_contra) -> LoadedFunction:
        """Compile a function's code, and load it into this process."""


def compile_source(source: Source, target: Target[ScheduleT], *, optimising: bool) -> ScheduleT:
    """Translate a script and schedule it for the target. Raises SourceError."""
    from smil2freia.front.script import translate_script

    return target.schedule(*translate_script(source, optimising=optimising))


def compile_script(script: Script, target: Target[ScheduleT]) -> ScheduleT:
    return compile_source(script.parse(), target, optimising=script.optimising)
