"""A declaration is the same object wherever a pickle takes it.

`chip.write(gain, 3)` has to reach the program that was made with `gain`, so a second copy would be
of no use. Each declaration gets a random token, and comes out of a pickle as the first of these:

1. the object with that token: itself, its twin in a child of `fork`, or an earlier copy;
2. the object that this process has declared in the same place, while it imported the same module;
3. a copy, which has that token from then on.
"""

from __future__ import annotations

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import PurePath
from types import CodeType, FrameType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from vsoc.support.forks import ProcessLock
from vsoc.translate.context import current
from vsoc.translate.front.bytecode import loop_variables


class _Origin(NamedTuple):
    module: str
    call_path: bytes
    """A digest of what was declared, and of the calls that led there from the module's code."""
    number: int
    """It counts the declarations that have come the same way."""


class _Import(NamedTuple):
    """This is one run of a module's code."""

    code: CodeType
    call_paths: Counter[bytes] | None
    """The count of each path, or None in a child forked meanwhile, whose siblings declare alike."""


_by_token: WeakValueDictionary[bytes, Declaration] = WeakValueDictionary()
_by_origin: WeakValueDictionary[_Origin, Declaration] = WeakValueDictionary()
_imports: dict[tuple[str, str], _Import] = {}
_lock = ProcessLock()


class Declaration:
    """A subclass calls `declare` once its attributes are set, and does not change them later."""

    _token: bytes
    _origin: _Origin | None

    def __reduce__(self) -> tuple[Any, ...]:
        return _found_or_copied, (type(self), vars(self))


def declare(declaration: Declaration) -> None:
    """Give a declaration its token and its origin, by which a pickle finds it again."""
    declared = type(declaration).__name__, vars(declaration)
    with _lock.own:
        origin = None if current.get(None) else _origin_of(declared, sys._getframe(1))
        declaration._token, declaration._origin = os.urandom(16), origin
        _by_token[declaration._token] = declaration
        if origin:
            if (earlier := _by_origin.get(origin)) is not None:
                earlier._origin = None  # its module has been loaded again
            _by_origin[origin] = declaration


def _found_or_copied(kind: type[Declaration], attributes: dict[str, Any]) -> Declaration:
    """Unpickle a declaration, in the order that the module's docstring gives."""
    token, origin = attributes["_token"], attributes["_origin"]
    if origin and token not in _by_token:
        with suppress(ImportError):
            import_module(origin.module)
    with _lock.own:
        found = _by_token.get(token)
        if found is None and (found := _by_origin.get(origin)) is None:
            found = object.__new__(kind)
            vars(found).update(attributes)
        _by_token[token] = found
    return found


def _origin_of(declared: object, caller: FrameType) -> _Origin | None:
    """Return the origin of a declaration, or None unless a module's file is running.

    A notebook's cell runs in one process only.
    """
    call_path = [declared]
    for frame in _stack(caller):
        call_path += [frame.f_lineno, _strings_of_loops(frame)]
        if _runs_module(frame):
            break
    else:
        return None
    key, code = _module_of(frame), frame.f_code
    if key not in _imports or _imports[key].code is not code:
        _imports[key] = _Import(code, Counter())
    call_paths = _imports[key].call_paths
    if call_paths is None or code.co_filename.startswith("<") or "__file__" not in frame.f_globals:
        return None
    digest = hashlib.sha256(repr([PurePath(code.co_filename).name, call_path]).encode()).digest()
    call_paths[digest] += 1
    return _Origin(key[0], digest, call_paths[digest])


def _strings_of_loops(frame: FrameType) -> list[str]:
    """Return the strings that a frame's open loops are at.

    A set gives its strings in another order in each process, so to count iterations is not enough.
    """
    values = (frame.f_locals.get(name) for name in loop_variables(frame.f_code, frame.f_lasti))
    return [each for each in values if type(each) is str]


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _runs_module(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>"


def _module_of(frame: FrameType) -> tuple[str, str]:
    """Return a module's name and file.

    A worker of multiprocessing gives the script another name.
    """
    name = str(frame.f_globals.get("__name__"))
    return "__main__" if name == "__mp_main__" else name, frame.f_code.co_filename


def _after_fork() -> None:
    for frame in filter(_runs_module, _stack(sys._getframe())):
        _imports[_module_of(frame)] = _Import(frame.f_code, None)


os.register_at_fork(after_in_child=_after_fork)
