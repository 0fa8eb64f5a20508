"""Prints a tool's reference, from its docstrings and flags: `python docs/reference.py TOOL`."""

import ast
import enum
import functools
import importlib
import inspect
import itertools
import pkgutil
import re
import sys
import typing
from collections.abc import Iterator
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

import typer

GUIDES = {
    "vsoc": "[The chip from the host](host.md) and [Python on the chip](python.md) explain them.\n"
    "The [assembler's language](assembler.md) has its own page.",
    "hisui": "[Using Hisui](hisui-use.md) explains them.\n"
    "[The language](hisui.md) and [`hisui.std`](hisui-std.md) have their own pages.",
    "smil2freia": "[Compiling scripts](smil2freia.md) and [SMIL's API](smil.md) explain them.\n"
    "`smil2freia.freia` and the C headers are in [FREIA's C API](freia.md).",
}
MORE_MODULES = {"smil2freia": ["smil"]}
# The results of calls whose type is not static.
OWN_PAGES = {"hisui.std"}
MORE_RESULTS = {"hisui": ["hisui.run.streams.calls:StreamResult"]}


def is_ours(thing: Any) -> bool:
    home = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "")
    return str(home).partition(".")[0] in GUIDES


@functools.cache
def public(cls: type) -> set[str]:
    fields = (name for base in filter(is_ours, cls.__mro__) for name in field_texts(base))
    return {name for name in (*dir(cls), *fields) if name[0] != "_"}


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def summary(thing: Any) -> str:
    text = (thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)) or ""
    is_generated = re.match(r"\w+\(.*\)$|Alias for field", text)  # of a dataclass or named tuple
    return "" if is_generated else text.split("\n\n")[0]


def table(head: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if rows:
        yield f"\n| {head} | Meaning |\n|---|---|"
        yield from (f"| `{cell(name)}` | {cell(text)} |" for name, text in rows)


class Shown(str):
    def __repr__(self) -> str:
        return self if len(self) <= 24 and self[0] != "<" else "..."


def parameters(function: Any) -> str:
    if form := re.fullmatch(r"<SMIL function \w+(\(.*\))>", repr(function), re.S):
        return form[1]
    shown = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else Shown(repr(each.default)),
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return str(inspect.Signature(shown))


def definition(cls: type) -> ast.ClassDef | None:
    """Found through a method, since a class may go by the name of its public module."""
    homes = [each.__module__ for each in vars(cls).values() if inspect.isfunction(each)]
    for home in filter(None, map(sys.modules.get, [cls.__module__, *homes])):
        for node in ast.parse(inspect.getsource(home)).body:
            if isinstance(node, ast.ClassDef) and node.name == cls.__name__:
                return node
    return None


def field_texts(cls: type) -> dict[str, str]:
    """The attributes that the class declares or its `__init__` sets, and the string after each."""
    body = getattr(definition(cls), "body", [])
    bodies = [body, *(node.body for node in body if getattr(node, "name", "") == "__init__")]
    texts = {}
    for nodes in bodies:
        for node, after in itertools.pairwise([*nodes, None]):
            text = getattr(after.value, "value", "") if isinstance(after, ast.Expr) else ""
            for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
                if nodes is body and isinstance(node, ast.AnnAssign):
                    texts[target.id] = text
                elif isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self":
                    texts[target.attr] = text or texts.get(target.attr, "")
    return texts


def classes_named(annotation: Any, module: str) -> Iterator[type]:
    """Also those that the module imports only for the type checker."""
    home = sys.modules[module]
    imports = {
        alias.asname or alias.name: (node.module, alias.name)
        for node in ast.walk(ast.parse(inspect.getsource(home)))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in GUIDES
        for alias in node.names
    }
    for word in re.findall(r"\w+", str(annotation)):
        source, name = imports.get(word, (module, word))
        found = getattr(importlib.import_module(source), name, None)
        if inspect.isclass(found) and is_ours(found) and not name.startswith("_"):
            yield found


class Reference:
    def __init__(self) -> None:
        self.described: dict[type, str] = {}
        self.returned: list[type] = []

    def row(self, name: str, thing: Any) -> tuple[str, str]:
        function = getattr(thing, "fget", None) or getattr(thing, "func", thing)
        if "return" in getattr(function, "__annotations__", ()) and is_ours(function):
            self.returned += classes_named(function.__annotations__["return"], function.__module__)
        if isinstance(thing, int | str | tuple):
            return name, ""
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        if callable(thing) and not is_error and not summary(thing).startswith("From `"):
            name += parameters(thing)
        return name, summary(thing)

    def members(self, cls: type, title: str, prefix: str = "") -> Iterator[str]:
        """A section for what the class adds to those that have been described."""
        bases = list(filter(is_ours, cls.__mro__))
        shared = [base for base in bases if base in self.described and public(base)]
        known = public(shared[0]) if shared else set()
        rows = {}
        for base in (base for base in bases if base not in self.described):
            self.described[base] = title
            rows |= {name: (prefix + name, text) for name, text in field_texts(base).items()}
            for name in vars(base):
                is_new = name not in rows or isinstance(vars(base)[name], property)
                if is_new and (name[0] != "_" or name in ("__getattr__", "__call__")):
                    rows[name] = self.row(prefix + name, getattr(cls, name))
        shown = [row for name, row in rows.items() if name[0] != "_" and name not in known]
        if cls in self.returned and "__call__" in rows:
            shown.insert(0, rows["__call__"])
        if shown:
            yield f"\n### `{title}`"
            if cls in self.returned and summary(cls):
                yield f"\n{cell(summary(cls))}"
            if shared:
                yield f"\nIt also has the members of `{self.described[shared[0]]}`."
            yield from table("Member", shown)

    def module(self, module: ModuleType, title: str) -> Iterator[str]:
        things = {name: getattr(module, name) for name in module.__all__ if name in dir(module)}
        modules = {name: each for name, each in things.items() if inspect.ismodule(each)}
        things = {name: each for name, each in things.items() if name not in modules}
        yield f"\n## `{title}`"
        yield from table("Name", [self.row(name, each) for name, each in things.items()])
        classes = {
            name: each if inspect.isclass(each) else type(each)
            for name, each in things.items()
            if inspect.isclass(each) or is_ours(type(each))
        }
        for name, cls in sorted(classes.items(), key=lambda item: len(item[1].__mro__)):
            section = list(self.members(cls, name, "" if cls is things[name] else f"{name}."))
            alike = [f"`{n}`" for n, each in classes.items() if public(each) == public(cls)]
            yield from section
            if section and alike[1:]:
                yield f"\nThese are the members of {', '.join(alike)}."
        for name, each in modules.items():
            if is_ours(each) and each.__name__ not in OWN_PAGES:
                yield from self.module(each, f"{title}.{name}")

    def results(self) -> Iterator[str]:
        sections = [line for cls in self.returned for line in self.members(cls, cls.__name__)]
        yield from ["\n## What these return", *sections] if sections else []


def commands(tool: str) -> Iterator[str]:
    yield f"\n## The `{tool}` command"
    yield "\nIt exits with 1 on an error and with 2 on wrong usage, and leaves no partial file."
    yield f"`{tool} --version` prints the version."
    module = entry_points(group="console_scripts")[tool].module
    for command in importlib.import_module(module).app.registered_commands:
        function = command.callback
        yield f"\n### `{tool} {command.name or function.__name__}`\n\n{cell(summary(function))}"
        hints = typing.get_type_hints(function, include_extras=True)
        described = {name: hint for name, hint in hints.items() if hasattr(hint, "__metadata__")}
        yield from table("Argument", [argument(*each) for each in described.items()])


def leaves(kind: Any) -> list[Any]:
    return [leaf for each in typing.get_args(kind) for leaf in leaves(each)] or [kind]


def argument(name: str, hint: Any) -> tuple[str, str]:
    kind, info = leaves(hint.__origin__)[0], hint.__metadata__[0]
    choices = "|".join(each.value for each in kind) if isinstance(kind, enum.EnumType) else ""
    value = info.metavar or choices or name.upper()
    if not isinstance(info, typer.models.OptionInfo):
        return value, info.help or ""
    flags = [each for each in (info.default, *info.param_decls) if isinstance(each, str)]
    spelled = ", ".join(flags) or "--" + name.replace("_", "-")
    return spelled if kind is bool else f"{spelled} {value}", info.help or ""


def page(tool: str) -> Iterator[str]:
    yield f"# Reference: `{tool}`\n"
    yield "<!-- Written by reference.py: change the docstrings, and run `make docs`. -->\n"
    yield "These names and flags are public, and stay; the modules behind them are private."
    yield GUIDES[tool]
    reference = Reference()
    for name in [tool, *(f"{tool}.{each}" for each in MORE_MODULES.get(tool, ()))]:
        yield from reference.module(importlib.import_module(name), name)
    reference.returned += map(pkgutil.resolve_name, MORE_RESULTS.get(tool, ()))
    yield from reference.results()
    yield from commands(tool)


if __name__ == "__main__":
    print(*page(sys.argv[1]), sep="\n")
