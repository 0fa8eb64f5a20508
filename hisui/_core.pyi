from typing import Any

_Port = tuple[str, int, int]
_Options = tuple[int, int, bool]

class Stopped(Exception):
    """Its arguments are the kernel's status and the two numbers of a failed check."""

class Kernel:
    def __init__(
        self,
        path: bytes,
        inputs: list[_Port],
        outputs: list[_Port],
        streams: list[_Port],
        options: _Options,
    ) -> None: ...
    def call(self, arguments: tuple[Any, ...], places: tuple[Any, ...]) -> list[Any]: ...
    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]: ...

def has_vbmi() -> bool: ...
def topology() -> dict[str, Any]: ...
def plan(
    width: int, height: int, traits: dict[str, Any], options: _Options, machine: dict[str, Any]
) -> dict[str, Any]: ...
def available_isas() -> list[str]: ...
def selected_isa() -> str | None: ...
