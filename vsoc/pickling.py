"""Pickling what a translated program knows by identity: its parameters, variables and slots.

A copy of a Parameter would be of no use: `chip.write(gain, 3)` has to reach the program that was
made with `gain`. So each such object comes back as the first of these that there is:

1. itself, in the process that pickled it;
2. what the same module has in the same place, as pickle does with a function;
3. a copy, which it shares with all else in that pickle.

In the first two cases the rest of that pickle still gets a copy, which `original` sees through.
"""

from __future__ import annotations

import contextvars
import functools
import itertools
import os
import pickle
import sys
import weakref
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass, replace
from importlib import import_module
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from vsoc.translate.convert import Translation
from vsoc.translate.entries import entry_of
from vsoc.translate.storage import Storage

_DEPTH = 3  # of attributes and items below a module's global
_MOST_ITEMS = 1000

_alive: weakref.WeakValueDictionary[bytes, Any] = weakref.WeakValueDictionary()
_tokens: dict[int, bytes] = {}  # by id
_bare: dict[bytes, object] = {}  # instances of `object`, which have no weak references
_copies: dict[int, tuple[weakref.ref[Any], object]] = {}  # by id; each with its original
_is_trying = contextvars.ContextVar("_is_trying", default=False)


class _Home(NamedTuple):
    module: str
    steps: tuple[str | int, ...]
    witness: tuple[str, Any] | None = None
    """A function of `__main__` and its name. If the pickler has copied it, as cloudpickle does,
    then it has copied its globals too, and `__main__` over there is not their home."""


def portable(translation: Translation, identity: object) -> tuple[Translation, object]:
    """Stand-ins that unpickle as these."""
    if _is_trying.get():  # a slot's object holds this very program
        return replace(translation, memory={}), None
    homes = dict(_homes(translation.text))

    def stand_in(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(stand_in, value))
        if isinstance(value, dict):
            return {stand_in(key): stand_in(each) for key, each in value.items()}
        if isinstance(value, MethodType):
            return _Call(_bound, stand_in(value.__func__), stand_in(value.__self__))
        if isinstance(value, int | str | type | None):
            return value
        copy = value if _can_pickle(value) else None
        # These may be in the pickle too, if it is sent on.
        earlier = [ref() for ref, source in list(_copies.values()) if source is value]
        return _Call(_revived, _token(value), homes.get(id(value)), copy, *earlier)

    return replace(translation, memory=stand_in(dict(translation.memory))), stand_in(identity)


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def original(value: Any) -> Any:
    """What the program has in place of this, if they were unpickled together; or else itself."""
    return _copies[id(value)][1] if id(value) in _copies else value


def as_known_in(memory: Mapping[str, Container[Any]], place: Any) -> Any:
    """The place or its original, whichever a program's memory has."""
    other = original(place)
    return other if other is not place and any(other in a for a in memory.values()) else place


def _revived(token: bytes, home: _Home | None, copy: Any, *earlier: Any) -> Any:
    found = _found(token, home, copy)
    if found is None:
        found = object() if copy is None else copy
    for each in (a for a in (copy, *earlier) if a is not found):
        with suppress(TypeError):  # None, or a bare object
            forget = functools.partial(_copies.pop, id(each))
            _copies[id(each)] = weakref.ref(each, forget), found
    return found


def _found(token: bytes, home: _Home | None, copy: Any) -> Any:
    for known in (_alive, _bare):
        if (found := known.get(token)) is not None:
            return found
    if home and not isinstance(copy, FunctionType) and not is_dataclass(copy):
        with suppress(ImportError, LookupError, TypeError):
            if _is_alike(found := _follow(home), copy):
                return found
    return None


def _bound(function: Any, owner: object) -> object:
    return MethodType(function, owner) if callable(function) else object()


def _token(value: object) -> bytes:
    if id(value) not in _tokens:
        token = _tokens[id(value)] = os.urandom(16)
        try:
            _alive[token] = value
            weakref.finalize(value, _tokens.pop, id(value), None)
        except TypeError:
            _bare[token] = value
    return _tokens[id(value)]


def _can_pickle(value: object) -> bool:
    """A closure cannot be. The machine code does not need it, so it is left behind."""
    trying = _is_trying.set(True)
    try:
        pickle.dumps(value)
    except Exception:
        return False
    finally:
        _is_trying.reset(trying)
    return True


def _is_alike(found: object, copy: object) -> bool:
    """The module may have been written anew, or may set the place as it runs."""
    if copy is None or type(found) is not type(copy):
        return False
    return not isinstance(copy, Storage) or vars(found) == vars(copy)


def _follow(home: _Home) -> Any:
    place: Any = import_module(home.module)
    if home.witness and vars(place)[home.witness[0]] is not home.witness[1]:
        raise LookupError
    for step in home.steps:
        place = dict(_parts(place))[step]
    return place


def _homes(text: str) -> Iterator[tuple[int, _Home]]:
    """By id, the better ones later: ours are on every machine, and `__main__` is on few."""
    names = sorted(sys.modules, key=lambda name: (name != "__main__", name.startswith("vsoc.")))
    for name in names:
        module = sys.modules.get(name)
        if type(module) is not ModuleType or name == "__mp_main__":
            continue
        own = dict(vars(module))
        functions = [(key, each) for key, each in own.items() if _is_assigned(each)]
        if not functions and not any(Storage in type(each).__mro__ for each in own.values()):
            continue
        witness = None
        if name == "__main__":
            used = (a for a in functions if a[1].__module__ == name and _is_in(text, a[1]))
            if not (witness := next((each for each in used if _can_pickle(each[1])), None)):
                continue
        for steps, value in reversed([*_below(module)]):
            yield id(value), _Home(name, steps, witness)


def _is_assigned(value: object) -> bool:
    return type(value) is FunctionType and entry_of(value) is not None


def _is_in(text: str, function: FunctionType) -> bool:
    code = function.__code__
    return any(f"{code.co_filename!r}, {line}" in text for *_, line in code.co_lines())


def _below(module: ModuleType) -> Iterator[tuple[tuple[str | int, ...], object]]:
    """The nearest first."""
    level: list[tuple[tuple[str | int, ...], object]] = [((), module)]
    seen = {id(module)}
    for _ in range(1 + _DEPTH):
        parents, level = level, []
        for steps, parent in parents:
            for step, value in _parts(parent):
                if id(value) not in seen and not issubclass(type(value), ModuleType | int | str):
                    seen.add(id(value))
                    level += [((*steps, step), value)] * (step != "__builtins__")
        yield from level


def _parts(value: Any) -> list[tuple[str | int, object]]:
    kind = type(value)
    if issubclass(kind, list | tuple):
        return list(enumerate(value[:_MOST_ITEMS]))
    if issubclass(kind, dict):
        items = list(itertools.islice(value.items(), _MOST_ITEMS))
    elif kind.__dictoffset__ and not issubclass(kind, Storage | FunctionType):
        items = list(vars(value).items())
    else:
        return []
    return [(key, each) for key, each in items if type(key) in (str, int)]
