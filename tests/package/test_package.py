import ast
import importlib
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, run

import vsoc
from vsoc import _core


def test_every_public_name_loads():
    assert sorted(vsoc._HOMES) == sorted(vsoc.__all__) == dir(vsoc)
    assert all(getattr(vsoc, name) is not None for name in vsoc.__all__)
    with pytest.raises(AttributeError, match="no attribute 'Chip'"):
        _ = vsoc.Chip


@pytest.mark.parametrize(
    "module",
    ["vsoc", "vsoc.support.diagnostics", "vsoc.cli", "hisui.cli.commands", "smil2freia.cli"],
)
def test_importing_loads_nothing_heavy(module):
    loaded = run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").split()
    assert not {"numpy", "lark", "av", "PIL", "vsoc._core", "vsoc.sim"} & set(loaded)


@pytest.mark.parametrize("command", ["vsoc acquire", "hisui run", "smil2freia run"])
def test_a_command_s_help_loads_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", *command.split(), "--help"]
    loaded = subprocess.run(line, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in loaded and not {"numpy", "lark", "rich"} & set(loaded)


def test_a_checkout_without_a_build_says_what_to_do(tmp_path):
    shutil.copytree(ROOT / "vsoc", tmp_path / "vsoc")
    command = [sys.executable, "-S", "-c", "import vsoc"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "C++ core is not built" in done.stderr
    assert "run `make`" in done.stderr


@pytest.mark.parametrize("package", ["vsoc", "hisui"])
def test_the_stub_matches_the_extension(package):
    def check(nodes, native):
        definitions = {node.name: node for node in nodes if hasattr(node, "name")}
        public = {name for name in vars(native) if not name.startswith("_")}
        assert definitions.keys() - {"__init__"} == public
        for name, node in definitions.items():
            if isinstance(node, ast.ClassDef):
                check(node.body, getattr(native, name))
            else:
                signature = getattr(native, name).__doc__.splitlines()[0]
                assert len(re.findall(r"\w: ", signature)) == len(node.args.args)
                assert all(f"{argument.arg}: " in signature for argument in node.args.args)

    stub = ast.parse((ROOT / package / "_core.pyi").read_text())
    check(stub.body, importlib.import_module(f"{package}._core"))


def test_the_engine_s_stub_names_what_it_has():
    native = importlib.import_module("smil2freia._core")
    nodes = ast.parse((ROOT / "smil2freia" / "_core.pyi").read_text()).body
    names = {
        getattr(node, "name", None) or node.target.id
        for node in nodes
        if not hasattr(node, "names")
    }
    assert {n for n in names if n[0] != "_"} == {n for n in vars(native) if n[0] != "_"}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            signature = getattr(native, node.name).__doc__.splitlines()[0]
            assert len(re.findall(r"arg\d+: ", signature)) == len(node.args.posonlyargs)


def test_an_unavailable_instruction_set_is_named(monkeypatch):
    monkeypatch.setenv("VSOC_ISA", "mmx")
    with pytest.raises(vsoc.Error, match=r"(?s)VSOC_ISA=mmx .* one of scalar"):
        vsoc.VSoC()


def test_the_widest_instruction_set_is_the_default(monkeypatch):
    monkeypatch.delenv("VSOC_ISA", raising=False)
    assert _core.selected_isa() == _core.available_isas()[-1]
