"""Operands are evaluated as Python expressions, whose names the assembler looks up."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType
from typing import Any, NamedTuple

from vsoc.asm.expand import arithmetic
from vsoc.asm.ir.pools import UNEVALUATED, Namespace, Parameter, Scope
from vsoc.asm.ir.values import Address, Deferred, Formula, Late, Number, Position
from vsoc.asm.parse.syntax import STRING, AssemblyError, Operand
from vsoc.support.diagnostics import Diagnostic, Span, did_you_mean

_NUMBER = re.compile(r"(-?[0-9]{1,100})|-?0[xX][0-9a-fA-F]+")
_TERM = r"[-~( ]*+\w++[ )]*+"
_OPERATORS_ONLY = re.compile(rf"{_TERM}(?:(?:[-+*%&|^]|//|<<|>>){_TERM})++")
_FOREIGN = r"(?<![\w.])([^\W\d]\w*)\s*:\s*([^\W\d]\w*)"
_JOINT = "__in__"  # makes one Python name of `label:namespace`
_MAX_SUGGESTIONS = 2000
_MISSING = object()
_NOT_COMPILED = SyntaxError, ValueError, MemoryError, RecursionError


class _Compiled(NamedTuple):
    code: CodeType
    names: tuple[str, ...]
    """The names that the expression reads without binding them itself."""
    kind: type[ast.expr]
    numbers: Container[str]
    """The names that stand where a function cannot."""


class Evaluator:
    """An evaluator gives the values of one namespace's operands.

    A name is a macro's parameter or a label if one is in scope, then a constant, a definition of
    the host's, a global of the Python segments, or a built-in. Any other is still to come.
    """

    def __init__(
        self,
        namespace: Namespace,
        find_namespace: Callable[[str], Namespace | None],
        here: Callable[[], Deferred],
        defines: Mapping[str, int | str],
        *,
        python: bool,
    ) -> None:
        self.namespace = namespace
        self.asked: set[str] = set()
        """The names whose meaning an importer or the host could have changed."""
        self.own_names: set[str] = set()
        """What the libraries in it call their namespaces."""
        self.open_names: list[Late] = []
        """The unknown names of the current section, which may yet prove to be labels in its other
        blocks."""
        self.open_globals: set[str] = set()
        """The integers of the Python segments that the current section has read."""
        self.parameter_uses = 0
        """How often the operand behind a macro's parameter has been evaluated, for a limit."""
        self._globals_read: dict[str, tuple[int, Span]] = {}
        self._passed_on: dict[int, Any] | None = None
        self._find_namespace = find_namespace
        self._here = here
        self.defines = dict(defines)
        self._python = python
        allowed = {name: getattr(builtins, name, None) for name in arithmetic.FUNCTIONS}
        self._built_ins = (vars(builtins) if python else allowed) | {"defined": self.defined}

    def setting(self, name: str) -> Any:
        """Return the value of a constant or of a definition of the host's, or None."""
        return self.namespace.constants.get(name, self.defines.get(name))

    def defined(self, name: str) -> bool:
        self.asked.add(name)
        return self.setting(name) is not None

    def pinned(self, parameter: Parameter) -> Parameter:
        """Return the parameter with `here` bound to the present address, wherever it is used."""
        operand, scope = parameter.operand, parameter.scope
        if isinstance(operand, Operand) and "here" in operand.text and not scope.find("here"):
            here = self._meaning("here", operand, scope, is_number=True)
            return parameter._replace(scope=Scope({"here": Parameter(None, scope, here)}, scope))
        return parameter

    def evaluate(self, operand: Operand, scope: Scope) -> Any:
        """Return an operand's value, which is a Deferred if it names labels."""
        text = operand.text
        if number := _NUMBER.fullmatch(text):
            return int(text, 10 if number[1] else 16)
        if text.isidentifier():
            return self._meaning(text, operand, scope, is_number=True)
        if self.namespace.radixes:
            text = _without_prefixes(text, tuple(self.namespace.radixes.items()))
            if text.isascii() and text.isdigit() and len(text) < 100:
                return int(text)
        try:
            compiled = _compile(text)
        except _NOT_COMPILED:
            problem = f"'{operand.text}' is not an expression" if text else "missing operand"
            raise AssemblyError(problem, operand.span) from None
        if not self._python:
            _check_arithmetic(text, operand.span)
        names = {
            name: self._meaning(name, operand, scope, is_number=name in compiled.numbers)
            for name in compiled.names
        }
        if compiled.kind is ast.Name:
            return names[compiled.names[0]]
        is_table = compiled.kind in (ast.List, ast.ListComp, ast.GeneratorExp, ast.Tuple)
        if is_table or not any(isinstance(meaning, Deferred) for meaning in names.values()):
            return self.run(text, names, operand.span)
        return Formula(text, names, operand.span, self.run)

    def formula(self, text: str, names: dict[str, Any], span: Span) -> Formula:
        """Rebuild a stored formula. Raises ValueError unless the names are those of the text."""
        with suppress(*_NOT_COMPILED):
            if set(_compile(text).names) == names.keys():
                return Formula(text, names, span, self.run)
        raise ValueError(text)

    def run(self, text: str, names: dict[str, Any], span: Span | None) -> Any:
        """Evaluate an expression whose names all have values."""
        try:
            if self._python:
                return eval(_compile(text).code, names)
            _check_arithmetic(text, span)
            return arithmetic.calculate(_parse(text).body, names, self._built_ins)
        except AssemblyError as error:
            found = error.diagnostics[0]
            raise type(error)(found.message, found.span or span, hint=found.hint) from error
        except Exception as error:
            if isinstance(error, RecursionError) and not self._python:
                raise AssemblyError("this expression nests too deeply", span) from None
            raise AssemblyError(f"{type(error).__name__}: {error}", span) from error

    def late(
        self, name: str, namespace: str | None, span: Span | None, scope: Scope | None = None
    ) -> Late:
        """Return a name that is looked up only once all input has been read."""
        return Late(name, namespace, span, partial(self._find, scope))

    def check_unread(self, name: str, value: Number | None, span: Span | None = None) -> None:
        """Refuse to define a name that an operand has read as a Python global with another value.

        A library's loop variable must not silently stand in for a name that comes later.
        """
        old, use = self._globals_read.get(name, (None, None))
        if use and not (isinstance(value, int) and value == old):
            note = Diagnostic(f"here it was a global of the Python segments, {old}", use)
            hint = "define it before its first use, or give it another name"
            raise AssemblyError(f"'{name}' has had another meaning", span, hint=hint, notes=[note])

    def close_section(self, labels: list[Position]) -> None:
        """Tell each unknown name of a finished section which of its inner labels have that name."""
        by_name: dict[str, list[Position]] = {late.name: [] for late in self.open_names}
        for label in labels if by_name else ():
            by_name.get(label.name, []).append(label)
        for late in self.open_names:
            late.inner = tuple(by_name[late.name][:2])
        for label in labels if self.open_globals else ():
            if label.name in self.open_globals:
                self.check_unread(label.name, None, label.span)

    def _meaning(self, name: str, operand: Operand, scope: Scope, *, is_number: bool) -> Any:
        """Look a name up, in the order that the class's docstring gives."""
        found = scope.find(name)
        if isinstance(found, Position):
            return Address(found, operand.span)
        if found is not None:
            return self._parameter(found, operand)
        if name in self.namespace.constants:
            return self.namespace.constants[name]
        if name in self.defines:
            self.asked.add(name)
            return self.defines[name]
        known = self.namespace.python.get(name, _MISSING) if self._python else _MISSING
        if isinstance(known, int) and not scope.in_macro:
            self._globals_read[name] = known, operand.span
            self.open_globals.add(name)
        # In `exit` or `len + 1`, a name is one that is still to come, and no built-in function.
        if known is _MISSING and not (is_number and callable(self._built_ins.get(name))):
            known = self._built_ins.get(name, _MISSING)
        if known is not _MISSING:
            return known
        if name == "here":
            return self._here()
        label, _, namespace = name.partition(_JOINT)
        if _JOINT not in operand.text and namespace:
            other = None if namespace in self.own_names else self._find_namespace(namespace)
            if other and other is not self.namespace and label in other.constants:
                return other.constants[label]
            return self.late(label, namespace, operand.span)
        late = self.late(name, None, operand.span, scope)
        if not scope.in_macro:
            self.open_names.append(late)
        return late

    def _parameter(self, parameter: Parameter, use: Operand) -> Any:
        """Return the value of a macro's parameter, evaluating the caller's operand if need be."""
        if parameter.value is not UNEVALUATED:
            return parameter.value
        if not isinstance(parameter.operand, Operand):
            raise AssemblyError(f"'{use.text}' is a block", use.span, hint="use it with .embed")
        # Once in an operand: macros that each pass on `a + b, a - b` would double the work.
        key = id(parameter)
        self.parameter_uses += 1
        if self._passed_on is None:
            self._passed_on = {}
            try:
                return self.evaluate(parameter.operand, parameter.scope)
            finally:
                self._passed_on = None
        if not isinstance(self._passed_on.get(key), int | Deferred):
            self._passed_on[key] = self.evaluate(parameter.operand, parameter.scope)
        return self._passed_on[key]

    def _find(self, scope: Scope | None, late: Late) -> Number:
        """Resolve a late name to a label or a constant, or raise AssemblyError."""
        name, home = late.name, self.namespace
        if len(late.inner) == 1:
            return Address(late.inner[0])
        if late.namespace is not None:
            other = self._find_namespace(late.namespace)
            if other and (name in other.labels or late.namespace not in self.own_names):
                home = other
            elif late.namespace not in self.own_names:
                raise AssemblyError(f"the namespace '{late.namespace}' has no sections", late.span)
        if isinstance(label := home.labels.get(name), Position):
            return Address(label)
        if isinstance(number := home.constants.get(name, self.defines.get(name)), int | Deferred):
            return number
        if late.inner:
            notes = [Diagnostic("one is here", label.span) for label in late.inner]
            raise AssemblyError(f"several blocks have a label '{name}'", late.span, notes=notes)
        known = [*(scope.visible() if scope else home.labels), *home.constants]
        hint = did_you_mean(name, known[:_MAX_SUGGESTIONS])
        raise AssemblyError(f"unknown label '{name}'", late.span, hint=hint)


@lru_cache(maxsize=4096)
def _compile(text: str) -> _Compiled:
    """Compile an operand, and find the names that it reads."""
    if _OPERATORS_ONLY.fullmatch(text):  # most are, and Python then lists the names itself
        code = compile(text, "<operand>", "eval", optimize=0)
        return _Compiled(code, code.co_names, ast.BinOp, code.co_names)
    tree = _parse(text)
    read: dict[str, None] = {}
    bound, operands, has_calls = set(), set(), False
    for node in ast.walk(tree):
        has_calls |= isinstance(node, ast.Call | ast.Attribute)
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            operands |= {getattr(part, "id", "") for part in ast.iter_child_nodes(node)}
        if isinstance(node, ast.Name):
            read[node.id] = None
            if isinstance(node.ctx, ast.Store):
                bound.add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Constant | ast.BinOp):
            raise SyntaxError  # 4(sp), about which Python would only warn
    free = tuple(name for name in read if name not in bound)
    code = compile(tree, "<operand>", "eval", optimize=0)
    return _Compiled(code, free, type(tree.body), operands if has_calls else free)


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.Expression:
    """Parse an operand, in which `label:namespace` becomes one Python name."""
    try:
        return ast.parse(text, mode="eval")
    except SyntaxError:
        joined = re.sub(
            f"{STRING}|{_FOREIGN}", lambda m: m[1] + _JOINT + m[2] if m[1] else m[0], text
        )
        return ast.parse(joined, mode="eval")


@lru_cache(maxsize=4096)
def _without_prefixes(text: str, radixes: tuple[tuple[str, int], ...]) -> str:
    """Rewrite numbers such as $ff in decimal. A prefix that follows a value stays an operator."""
    bases = dict(radixes)
    prefixes = "|".join(map(re.escape, sorted(bases, key=len, reverse=True)))

    def decimal(found: re.Match[str]) -> str:
        before = text[: found.start()].rstrip()[-1:]
        if not found[1] or (found[1] in "%&@" and (before.isalnum() or before in [*")]_"])):
            return found[0]
        try:
            return str(int(found[2], bases[found[1]]))
        except ValueError:
            return found[0]

    return re.sub(rf"{STRING}|({prefixes})(\w+)", decimal, text)


@lru_cache(maxsize=4096)  # a macro's operands are evaluated at each use
def _check_arithmetic(text: str, span: Span | None) -> None:
    arithmetic.check(_parse(text).body, span)
