"""What a target is, and the registry of them. No other module knows a target by its name."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from hisui.ir.lowered import Lowered
    from hisui.options import Options
    from hisui.signature import Port, Signature

TARGETS = {
    "cpu": "hisui.targets.cpu.target:CpuTarget",
    "opencl": "hisui.targets.gpu.target:OpenClTarget",
}
"""Each target's class, which is imported only when it is chosen."""
DEFAULT_TARGET = "cpu"

ScheduleT = TypeVar("ScheduleT")


class Kernel(Protocol):
    """A function that is ready to run, for one set of argument types."""

    outputs: list[Port | None]
    streams: list[tuple[int, Port]]
    """These two are as in `Lowered`."""

    def call(self, arguments: tuple[Any, ...], destinations: tuple[Any, ...] = (), /) -> list[Any]:
        """Run it. A result is its destination array, if that could be written directly."""

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        """Run it on several frames, in any order.

        Each call gives its outputs, and then (index into `streams`, item) for each that it emits.
        Images may stay on the target, as `Resident`.
        """


class Target(Protocol[ScheduleT]):
    """A kind of machine, with the user's options. The type of its schedules is its own."""

    def __init__(self, options: Options) -> None: ...

    def schedule(self, parts: Sequence[Lowered]) -> ScheduleT:
        """Decide how a function runs, or each fragment of a stream function. Compiles nothing."""

    def emit(self, schedule: ScheduleT, *, as_ir: bool = False) -> str:
        """Return the code in the target's language, or the IR that it is printed from."""

    def explain(self, schedule: ScheduleT, name: str, arguments: Sequence[Sequence[Any]]) -> str:
        """Put the schedule into words. Each part has arguments, which give its sizes."""

    def build(
        self, lowered: Lowered, signature: Signature, ports: Sequence[Port], name: str
    ) -> dict[str, Callable[[], bytes]]:
        """Name the files that run a function without Python, each with what makes its content.

        A target that cannot run without Python raises ArgumentError.
        """

    def load(self, key: Hashable, lower: Callable[[], Lowered], ports: Sequence[Port]) -> Kernel:
        """Return a kernel. `key` identifies what `lower` gives, so a cache can spare that call."""

    def upload(self, port: Port, frame: Any) -> Any:
        """Return a frame in the form in which several calls can take it at no further cost."""


def make_target(name: str, options: Options) -> Target[Any]:
    module, _, attribute = TARGETS[name].partition(":")
    target_class: type[Target[Any]] = getattr(import_module(module), attribute)
    return target_class(options)
