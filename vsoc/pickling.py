"""A pickled program must recognise what filled the slots of its skeleton.

Those functions and objects may be impossible to pickle, and the machine code does not need them.
So the program takes along a stand-in for each, which is equal to it in the receiving process.
"""

from __future__ import annotations

import contextvars
import os
import pickle
import weakref
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, MethodType
from typing import Any

from vsoc.translate.entries import entry_of

_tokens: dict[int, bytes] = {}  # by id
_is_trying = contextvars.ContextVar("_is_trying", default=False)


def portable(identity: object) -> Any:
    """Return a skeleton's identity, with a stand-in for each function and object."""
    if _is_trying.get():  # a slot's object holds this very program
        return None
    if isinstance(identity, tuple):
        return tuple(map(portable, identity))
    if isinstance(identity, dict):
        return {name: portable(each) for name, each in identity.items()}
    if isinstance(identity, MethodType):
        return _Method(portable(identity.__func__), portable(identity.__self__))
    if isinstance(identity, int | str | bytes | type | _Method | _StandIn | None):
        return identity
    copy = identity if _pickled(identity) else None
    return _StandIn(_token_of(identity), _code_of(identity), copy)


@dataclass(eq=False)
class _Method:
    function: object
    owner: object

    def __eq__(self, other: object) -> bool:
        own = self.function, self.owner
        return isinstance(other, MethodType) and own == (other.__func__, other.__self__)


@dataclass(eq=False)
class _StandIn:
    """A stand-in equals its original and whatever pickles alike, such as a worker's own element."""

    token: bytes
    code: object
    """A function is pickled by its name, which may stand for other code by now, or over there."""
    copy: object

    def __eq__(self, other: object) -> bool:
        if self.code != _code_of(other):
            return False
        if self.token == _token_of(other) or other is self.copy:
            return True
        if self.copy is None or not (own := _pickled(self.copy)) or own != _pickled(other):
            return False
        self.token = _token_of(other)  # each frame asks again
        return True


def _code_of(value: object) -> object:
    if not isinstance(value, FunctionType):
        return None
    code = value.__code__
    return code.co_code, code.co_names, [a for a in code.co_consts if not isinstance(a, CodeType)]


def _token_of(value: object) -> bytes:
    """Return the random token of an object.

    An assigned function has it in its mark, which cloudpickle copies with the function.
    """
    if isinstance(value, FunctionType) and (entry := entry_of(value)):
        return entry.token
    if id(value) not in _tokens:
        with suppress(TypeError):  # without weak references, we could not tell when its id is free
            weakref.finalize(value, _tokens.pop, id(value), None)
            _tokens.setdefault(id(value), os.urandom(16))
    return _tokens.get(id(value)) or os.urandom(16)


def _pickled(value: object) -> bytes | None:
    """Return the pickle of a copy of the value, or None if it has none.

    The original's would also tell which of its equal strings are one object.
    """
    trying = _is_trying.set(True)
    try:
        return pickle.dumps(pickle.loads(pickle.dumps(value)))
    except Exception:
        return None
    finally:
        _is_trying.reset(trying)
