"""How many statements a macro or a repeat will expand to at least, found without expanding it.

Macros that multiply would otherwise be refused only after a minute's work. Counts and conditions
are followed where they are plain arithmetic, so no Python of the user's runs twice. What cannot be
followed counts as nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vsoc.asm.expressions import Evaluator
from vsoc.asm.pools import UNEVALUATED, Operation, Parameter, Scope
from vsoc.asm.syntax import Block, Operand, PythonSegment, Statement

MAX_REPEATS = 1 << 20
_MAX_STEPS = 20_000  # of one forecast
_STATEMENTS_PER_STEP = 8  # so that all forecasts together add little to the time
_MAY_REDEFINE = (".macro", ".import", ".include")


class Macro(NamedTuple):
    names: list[str]
    body: Block
    """With the scope of its definition."""


class _Unforeseeable(Exception):
    pass


class _Watched(dict[str, Any]):
    """Names that note which of them are read: a size depends on no others."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__(names)
        self.read: dict[str, None] = {}

    def __getitem__(self, name: str) -> Any:
        self.read[name] = None
        return super().__getitem__(name)


class Forecast:
    def __init__(self, evaluator: Evaluator) -> None:
        self.macros: dict[Callable[..., object], Macro] = {}
        """By their operations' functions."""
        self._evaluator = evaluator
        self._namespace = evaluator.namespace
        self._enough = self._steps = self._last_step = self._depth_left = self._revision = 0
        self._values: dict[tuple[int, Scope], int | None] = {}
        self._sizes: dict[object, dict[tuple[str, ...], dict[tuple[int | None, ...], int]]] = {}
        """By the macro, the parameters that mattered, and their values."""

    def size(self, expansion: Callable[[], int], so_far: int, limit: int, levels: int) -> int:
        """The result of a call of `repeat` or `macro`, or 0 if that takes too long.

        `so_far` statements have been expanded. It may stop counting past the `limit`.
        """
        if self._steps * _STATEMENTS_PER_STEP > so_far + _MAX_STEPS:
            return 0
        if self._revision != self._namespace.revision:
            self._revision, self._sizes = self._namespace.revision, {}
        self._last_step, self._depth_left = self._steps + _MAX_STEPS, levels
        self._enough = limit
        try:
            return expansion()
        except (_Unforeseeable, RecursionError):
            return 0
        finally:
            self._values.clear()

    def repeat(self, count: int, block: Block, name: str | None, scope: Scope) -> int:
        total = 0
        for turn in range(count):
            index = _Watched({name: Parameter(None, scope, turn)} if name else {})
            size = self._block(block, Scope(index, block.scope or scope))
            if not index.read:
                return total + size * (count - turn)
            if (total := total + size) > self._enough:
                break
        return total

    def macro(self, function: Callable[..., object], parameters: Sequence[Parameter]) -> int:
        names, body = self.macros[function]
        given = dict(zip(names, parameters, strict=True))
        known = self._sizes.setdefault(function, {})
        for read, sizes in list(known.items()):
            if size := sizes.get(tuple(self._parameter(given[name]) for name in read)):
                return size
        watched = _Watched(given)
        size = self._block(body, Scope(watched, body.scope))
        read = tuple(watched.read)
        known.setdefault(read, {})[tuple(self._parameter(given[name]) for name in read)] = size
        return size

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._last_step or self._depth_left < 0:
            raise _Unforeseeable

    def _block(self, block: Block, scope: Scope) -> int:
        self._depth_left -= 1
        self._spend(1 + len(block.items))
        total = 1 + len(block.items)
        is_open = False  # whether no branch of the `.if` before has been taken
        for item in block.items:
            if isinstance(item, PythonSegment):
                raise _Unforeseeable
            if isinstance(item, Block):
                total += self._block(item, scope)
            elif isinstance(item, Statement):
                mnemonic = self._namespace.folded(item.mnemonic)
                match mnemonic, item.operands:
                    case ".if" | ".elif", (Operand() as test, body) if mnemonic == ".if" or is_open:
                        holds = self._operand(test, scope)
                        total += (self._operand(body, scope) or 0) if holds else 0
                        is_open = holds == 0
                    case ".else", (body,) if is_open:
                        total += self._operand(body, scope) or 0
                    case _:
                        total += self._statement(mnemonic, item.operands, scope)
        self._depth_left += 1
        return total

    def _statement(self, mnemonic: str, operands: Sequence[Operand | Block], scope: Scope) -> int:
        if mnemonic in _MAY_REDEFINE:
            raise _Unforeseeable
        match mnemonic, operands:
            case ".repeat", (Operand() as turns, *index, Block() as body):
                count = self._operand(turns, scope) or 0
                name = getattr(index[0], "text", None) if index else None
                return self.repeat(count, body, name, scope) if count <= MAX_REPEATS else 0
            case ".repeat", (turns, body):  # a macro's block parameter
                return max(self._operand(turns, scope) or 0, 0) * (self._operand(body, scope) or 0)
            case ".embed" | ".attribute", (*_, body):
                return self._operand(body, scope) or 0
        overloads = self._namespace.operations.get(mnemonic, ())
        fitting = [
            each for each in overloads if each.repeats or len(each.patterns) == len(operands)
        ]
        if not all(each.function in self.macros for each in fitting):
            return 0
        return min((self._use(each, operands, scope) for each in fitting), default=0)

    def _use(self, macro: Operation, operands: Sequence[Operand | Block], scope: Scope) -> int:
        parameters = []
        for pattern, operand in zip(macro.patterns, operands, strict=True):
            if pattern.weight or pattern.types[0] in self._namespace.types:
                parameters += [Parameter(None, scope, None)] * len(pattern.types)
            else:
                parameters.append(Parameter(operand, scope))
        return self.macro(macro.function, parameters)

    def _parameter(self, parameter: Parameter) -> int | None:
        operand, scope, value = parameter
        if value is UNEVALUATED and operand is not None:
            return self._operand(operand, scope)
        return value if isinstance(value, int) else None

    def _operand(self, operand: Operand | Block, scope: Scope) -> int | None:
        """Its value, if that is a known number. That of a block is its size."""

        def meaning(name: str) -> object:
            found = scope.find(name)
            if found is None:
                return self._evaluator.setting(name)
            return self._parameter(found) if isinstance(found, Parameter) else None

        key = id(operand), scope
        if key not in self._values:
            self._spend(1)
            if isinstance(operand, Block):
                self._values[key] = self._block(operand, operand.scope or scope)
            else:
                self._values[key] = self._evaluator.plain_number(operand.text, meaning)
        return self._values[key]
