"""The packages have no circle of imports, and no module uses another's private names.

Both rules are checked on the syntax trees, so imports inside functions and those for type checking
count as well.
"""

import ast
import graphlib
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["vsoc", "hisui", "smil2freia"]  # each may import those before it


@cache
def modules_of(package):
    """Return the syntax tree of each module. A package's own goes by the package's name."""
    trees = {}
    for path in sorted((ROOT / package).rglob("*.py")):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        trees[name.removesuffix(".__init__")] = ast.parse(path.read_text(encoding="utf-8"))
    return trees


def imported_modules(tree, modules):
    """Yield those of the modules that a tree imports. Ruff forbids relative imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                if submodule in modules:
                    yield submodule
                elif alias.name != "_core":  # the compiled extension imports nothing
                    yield node.module


def import_circle(modules):
    """Return a circle in which each module imports the next, or an empty list."""
    imports = {name: set(imported_modules(tree, modules)) for name, tree in modules.items()}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_definitions(tree):
    """Return the private names of a module's functions, classes, variables and own attributes."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case (
                ast.FunctionDef(name)
                | ast.ClassDef(name)
                | ast.Name(name, ast.Store())
                | ast.Attribute(ast.Name("self" | "cls"), name, ast.Store())
            ):
                names.add(name)
    return set(filter(is_private, names))


def member_uses(tree):
    """Yield the line and the name of each attribute and each imported name."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Attribute(attr=name)
                | ast.alias(name)
                | ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_])
            ):
                yield node.lineno, name


def foreign_private_uses(modules):
    """List the uses of private names that only other modules define.

    Names that no module defines, such as a named tuple's `_replace`, are a library's business.
    """
    defined = {name: private_definitions(tree) for name, tree in modules.items()}
    anywhere = set().union(*defined.values())
    return [
        f"{module}:{line} uses {name}"
        for module, tree in modules.items()
        for line, name in sorted(member_uses(tree))
        if name in anywhere and name not in defined[module]
    ]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_form_no_circle(package):
    circle = import_circle(modules_of(package))
    assert not circle, " -> ".join(circle)


@pytest.mark.parametrize("package", LAYERS)
def test_no_module_uses_another_s_private_names(package):
    visible = LAYERS[: LAYERS.index(package) + 1]
    modules = {name: tree for each in visible for name, tree in modules_of(each).items()}
    uses = [use for use in foreign_private_uses(modules) if use.startswith(package)]
    assert not uses, "\n".join(uses)


@pytest.mark.parametrize(
    "way_back",
    ["import p.a", "def f():\n from p import a", "if TYPE_CHECKING:\n from p.a import A"],
)
def test_a_circle_is_found(way_back):
    texts = {"p": "", "p.a": "from p.b import B", "p.b": way_back}
    modules = {name: ast.parse(text) for name, text in texts.items()}
    assert set(import_circle(modules)) == {"p.a", "p.b"}


@pytest.mark.parametrize("use", ["a._x", "a._x = 2", "from a import _x", "getattr(a, '_x')"])
def test_a_foreign_private_name_is_found(use):
    modules = {"a": ast.parse("class A:\n def f(self): self._x = 1"), "b": ast.parse(use)}
    assert foreign_private_uses(modules) == ["b:1 uses _x"]
