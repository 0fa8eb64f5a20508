"""Jitted functions as pickles. Nothing compiled travels, so each machine compiles for itself."""

from __future__ import annotations

import functools
import linecache
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from smil2freia.front.hosted import around
from smil2freia.smil._status import ArgumentError
from vsoc.support.cache import key_of

if TYPE_CHECKING:
    from vsoc import ChipConfig

    Chip = tuple[ChipConfig, int] | None
    """Its configuration and `max_cycles`, from which the receiver makes a chip of its own."""

_VERSION = 1


def reduced(
    jitted: Any, function: FunctionType, settings: tuple[str, bool], chip: Chip
) -> str | tuple[Any, ...]:
    """By name if another process can import it. Otherwise by value, as Dask sends functions, and
    with the source text, from which it is compiled."""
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
        files = {each: each.__code__.co_filename for each in _sent_by_value(function)}
        sources = [(f, file, linecache.getlines(file, f.__globals__)) for f, file in files.items()]
        content = cloudpickle.dumps((function, sources))
    return _unpickled, (_VERSION, type(jitted), content, settings, chip)


def _under_its_name(function: FunctionType) -> object:
    found: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_freevars)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names_in(each)


def _sent_by_value(function: FunctionType) -> Iterator[FunctionType]:
    """It and the functions that it reaches, unless a worker can import them."""
    found = [function]
    for each in found:
        if each.__module__ != "__main__" and _under_its_name(each) is each:
            continue
        yield each
        values = [around(each, name) for name in _names_in(each.__code__)]
        values += (*(each.__defaults__ or ()), *(each.__kwdefaults__ or {}).values())
        for value in values:
            if type(value) in (list, tuple):
                values += value
            elif isinstance(value, FunctionType) and value not in found:
                found.append(value)


# Stored pickles name this function, so it keeps its name and its place.
@functools.lru_cache(32)
def _unpickled(
    version: int, kind: Any, content: bytes, settings: tuple[str, bool], chip: Chip = None
) -> Any:
    """A worker meets a function with each task, and should compile it only once."""
    if version > _VERSION:
        raise ArgumentError("this function was pickled by a newer vsoc", hint="upgrade this one")
    function, sources = pickle.loads(content)
    for each, file, lines in sources:
        if linecache.getlines(file) not in ([], lines):  # another text has that name here
            file = f"{file} ({key_of(lines)[:8]})"
        linecache.cache[file] = sum(map(len, lines)), None, lines, file
        each.__code__ = each.__code__.replace(co_filename=file)  # cloudpickle may have dropped it
    jitted = kind(function, settings[0], optimising=settings[1])
    if chip:
        from vsoc import VSoC

        jitted.chip = VSoC(config=chip[0], max_cycles=chip[1])
    return jitted
