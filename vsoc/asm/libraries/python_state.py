"""The state of a namespace's Python tells whether assembling a section has had side effects.

An operation may count or collect in a global, a closure, an object or a module of the user's.
"""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Iterator
from functools import partial
from types import FunctionType, MethodType, ModuleType

from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import Deferred

_MAX_OBJECTS = 20_000
_PLAIN = (int, float, complex, str, bytes, type(None))
_STATELESS_PACKAGES = {"vsoc", *sys.stdlib_module_names}


def python_state(namespace: Namespace) -> list[object] | None:
    """Return a list that is equal for equal states.

    Return None if the state is too large, or hidden as an iterator's is.
    """
    operations = [each.function for own in namespace.operations.values() for each in own]
    forms = [function for kind in namespace.types.values() for _, function in kind.forms]
    waiting: list[object] = [namespace.python, *filter(_may_keep_state, (*operations, *forms))]
    state: list[object] = []
    seen: set[int] = set()
    for value in waiting:
        if type(value) in _PLAIN:
            state.append(value)
            continue
        if isinstance(value, Iterator | random.Random) or len(seen) > _MAX_OBJECTS:
            return None
        state.append(id(value))
        if id(value) not in seen:
            seen.add(id(value))
            state.append(len(parts := _parts(value)))
            waiting += parts
    return state


def _may_keep_state(function: object) -> bool:
    """Return whether a function is the user's.

    Most operations are our own, and to look into each would slow every first import down.
    """
    if isinstance(function, partial) and _package_of(function.func) == "vsoc":
        return False
    return _package_of(function) != "vsoc"


def _package_of(value: object) -> str:
    is_definition = isinstance(value, FunctionType | MethodType | type)
    return str((value if is_definition else type(value)).__module__).partition(".")[0]


def _parts(value: object) -> list[object]:
    """Return the objects through which a value can hold state."""
    if isinstance(value, dict):
        return [part for pair in value.items() if pair[0] != "__builtins__" for part in pair]
    if isinstance(value, Deferred):
        return [repr(value)]
    if _package_of(value) == "vsoc":
        return []
    if isinstance(value, ModuleType):
        is_users = value.__name__.partition(".")[0] not in _STATELESS_PACKAGES
        return [vars(value)] if is_users else []
    if isinstance(value, FunctionType):
        is_users = _package_of(value) not in _STATELESS_PACKAGES - {"builtins"}
        own = value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)
        return [*own, value.__globals__] if is_users else [*own]
    if isinstance(value, type):
        is_pythons = getattr(sys.modules.get(value.__module__), value.__name__, None) is value
        is_stateless = is_pythons and _package_of(value) in _STATELESS_PACKAGES
        return [] if is_stateless else [*vars(value).values(), *value.__bases__]
    try:
        return [memoryview(value).tobytes()]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return gc.get_referents(value)
