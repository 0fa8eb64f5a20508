"""Jitted functions as pickles. Nothing compiled travels, so each machine compiles for itself."""

from __future__ import annotations

import functools
import pickle
import sys
from contextlib import suppress
from types import FunctionType
from typing import TYPE_CHECKING, Any

from smil2freia.front.definitions import definition_of, reached_from, remember, unjitted
from smil2freia.front.source import SourceError

if TYPE_CHECKING:
    from vsoc import ChipConfig

    Chip = tuple[ChipConfig, int] | None
    """Its configuration and `max_cycles`, from which the receiver makes a chip of its own."""


def reduced(
    jitted: Any, function: FunctionType, settings: tuple[str, bool], chip: Chip
) -> str | tuple[Any, ...]:
    """Return what `__reduce__` gives for a jitted function.

    It goes by name if another process can import it. Otherwise it goes by value, as Dask sends
    functions, and with the source text from which it is compiled.
    """
    has_its_name = _under_its_name(function) is jitted
    if has_its_name and function.__module__ != "__main__":
        return function.__qualname__
    try:
        import cloudpickle
    except ImportError:
        if has_its_name:
            return function.__qualname__
        content = pickle.dumps((function, []))
    else:
        content = cloudpickle.dumps((function, _sources(function)))
    return _unpickled, (type(jitted), content, settings, chip)


def _under_its_name(function: FunctionType) -> object:
    """Return what the function's module has under the function's name, or None."""
    found: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found


def _is_importable(function: FunctionType) -> bool:
    return function.__module__ != "__main__" and unjitted(_under_its_name(function)) is function


def _sources(function: FunctionType) -> list[tuple[FunctionType, str, str]]:
    """List the functions that it reaches and a worker cannot import, with their files' texts."""
    sources = []
    for each in reached_from(function, _is_importable):
        if each.__module__ == "__main__" or _under_its_name(each) is not each:
            with suppress(SourceError):  # the worker reports it, if the function is really called
                source, _ = definition_of(each)
                sources.append((each, source.file, source.text))
    return sources


@functools.lru_cache(32)
def _unpickled(kind: Any, content: bytes, settings: tuple[str, bool], chip: Chip) -> Any:
    """Rebuild a jitted function. It is cached, as a worker meets the function with each task."""
    function, sources = pickle.loads(content)
    for each, file, text in sources:
        remember(file, text)
        each.__code__ = each.__code__.replace(co_filename=file)  # cloudpickle may have dropped it
    jitted = kind(function, settings[0], optimising=settings[1])
    if chip:
        from vsoc import VSoC

        jitted.chip = VSoC(config=chip[0], max_cycles=chip[1])
    return jitted
