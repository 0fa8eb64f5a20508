"""The source of a function that is running.

Python keeps no source with a function. Its file may have been edited since, and `linecache` may
hold any earlier state of it. So a text counts as a function's source only if compiling it gives
that function's bytecode.
"""

from __future__ import annotations
import __future__

import ast
import inspect
import linecache
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from smil2freia.front.source import Definition, Source, SourceError

ABSENT = object()
_texts: dict[str, dict[str, None]] = {}
"""For each file's name, the texts that it was seen to have, oldest first."""


class JitWrapper:
    """The base of what `jit` returns, which stands for its function wherever that is compiled."""

    def __init__(self, function: FunctionType) -> None:
        self._jitted = function


def unjitted(value: Any) -> Any:
    # By the type, since `functools.wraps` copies a jitted function's attributes to a wrapper.
    return value._jitted if isinstance(value, JitWrapper) else value


def outer_value(function: FunctionType, name: str) -> Any:
    """Return the value of a global or of a variable of an enclosing function, or ABSENT."""
    free = function.__code__.co_freevars
    if not function.__closure__ or name not in free:
        return function.__globals__.get(name, ABSENT)
    try:
        return function.__closure__[free.index(name)].cell_contents
    except ValueError:
        return ABSENT


def own_signature(function: FunctionType) -> inspect.Signature:
    """Return the parameters of its code, whatever `__wrapped__` or `__signature__` claim."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)


def _is_smil(function: FunctionType) -> bool:
    return function.__globals__.get("__package__") == "smil2freia.smil"


def reached_from(
    function: FunctionType, is_left_out: Callable[[FunctionType], bool] = _is_smil
) -> list[FunctionType]:
    """List a function and those that it may call, without going through any that is left out."""
    found, seen = [function], {id(function)}
    for each in found:
        codes = _codes_in(each.__code__)
        values = [
            outer_value(each, n) for code in codes for n in (*code.co_names, *code.co_freevars)
        ]
        values += (*(each.__defaults__ or ()), *(each.__kwdefaults__ or {}).values())
        for value in map(unjitted, values):
            if isinstance(value, list | tuple | FunctionType) and id(value) not in seen:
                seen.add(id(value))
                if not isinstance(value, FunctionType):
                    values += value
                elif not is_left_out(value):
                    found.append(value)
    return found


def remember(file: str, text: str) -> None:
    if text:
        _texts.setdefault(file, {})[text] = None


def remember_files(functions: list[FunctionType]) -> None:
    """Keep the functions' texts, to compile them even after an edit or a change of folder."""
    for file, scope in {each.__code__.co_filename: each.__globals__ for each in functions}.items():
        remember(file, "".join(linecache.getlines(file, scope)))
        linecache.checkcache(file)
        remember(file, "".join(linecache.getlines(file, scope)))


def definition_of(function: FunctionType) -> tuple[Source, Definition]:
    """Return a function's source and its node. Raises SourceError if no known text is its own."""
    if found := _among_remembered(function):
        return found
    remember_files([function])
    if found := _among_remembered(function):
        return found
    code = function.__code__
    if code.co_filename not in _texts:
        raise SourceError(
            f"cannot find the source of `{code.co_name}`",
            hint="define it with `def`, in a file or a notebook",
        )
    raise SourceError(
        f"cannot find the source of `{code.co_name}`: "
        f"'{code.co_filename}' does not hold the code that Python is running",
        hint="if the file was edited, reload its module or start Python again",
    )


def _among_remembered(function: FunctionType) -> tuple[Source, Definition] | None:
    code = function.__code__
    rewriter = function.__globals__.get("@pytest_ar")
    for text in reversed(list(_texts.get(code.co_filename, ()))):
        if found := _definition_in(code.co_filename, text, code, rewriter):
            return found
    return None


@lru_cache(16)
def _parsed(file: str, text: str) -> Source | None:
    with suppress(SourceError):  # it was saved in the middle of an edit
        return Source(file, text, is_cell=True)
    return None


@lru_cache(256)
def _definition_in(
    file: str, text: str, code: CodeType, rewriter: Any
) -> tuple[Source, Definition] | None:
    """Find the node in this text that compiles to the code.

    An edit elsewhere in the file may have moved the function, so its line only breaks ties.
    """
    if not (source := _parsed(file, text)):
        return None
    wanted = _behaviour(code)
    named = [
        (node, statement)
        for statement in source.tree.body
        for node in ast.walk(statement)
        if isinstance(node, Definition) and getattr(node, "name", "<lambda>") == code.co_name
    ]
    named.sort(key=lambda pair: abs(_first_line(pair[0]) - code.co_firstlineno))
    future = code.co_flags & __future__.annotations.compiler_flag
    for node, statement in named:
        line = _first_line(node)
        if sum(_first_line(other) == line for other, _ in named) > 1:
            if line != code.co_firstlineno:
                continue
            raise SourceError(
                "cannot tell apart the lambdas on this line",
                source.span(node),
                hint="give each a line of its own",
            )
        # A notebook compiles a cell's statements one by one, which changes the calls of methods.
        for only in (None, source.tree.body.index(statement)):
            for each in _compiled(source, only, future, rewriter):
                if each.co_firstlineno == line and _behaviour(each) == wanted:
                    return source, node
    return None


def _first_line(node: Definition) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


@lru_cache(16)
def _compiled(source: Source, only: int | None, flags: int, rewriter: Any) -> list[CodeType]:
    """List all the code objects of the file, or of its statement with the index `only`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source.text, source.file)
        if only is not None:
            tree.body = [tree.body[only]]
        if rewriter:  # pytest has expanded this module's `assert` statements
            rewriter.rewrite_asserts(tree, source.text.encode(), source.file)
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return list(_codes_in(compile(tree, source.file, "exec", flags, dont_inherit=True)))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes_in(each)


def _behaviour(value: object) -> object:
    """Return a key for a code object or a constant, without lines. 1, 1.0 and True differ."""
    if isinstance(value, CodeType):
        return (
            (value.co_name, value.co_flags, value.co_code, value.co_exceptiontable),
            (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount),
            (value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars),
            _behaviour(value.co_consts),
        )
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_behaviour, value))
    return type(value), value if isinstance(value, int) else repr(value)
