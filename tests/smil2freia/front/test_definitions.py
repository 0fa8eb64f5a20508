"""What is compiled is the code that was given, whatever its file holds by then."""

import ast
import functools
import importlib
import linecache
import pickle
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from helpers import define

import vsoc
from smil2freia import cli, jit, smil
from smil2freia.driver import native

IMAGE = smil.Image(4, 4)
HEAD = "from smil2freia import jit, smil\n"
PEAK = HEAD + "def peak(a):\n    return smil.maxVal(a) + %d\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Writes a module, and imports or reloads it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def load(name, text):
        names.add(name)
        Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        known = sys.modules.get(name)
        return importlib.reload(known) if known else importlib.import_module(name)

    yield load
    for name in names:
        del sys.modules[name]


def test_each_version_of_a_reloaded_module_is_its_own(imported):
    versions = [jit(imported("edited", PEAK % value).peak) for value in (1, 2, 1000)]
    Path("edited.py").write_text("def peak(a):\n    return (")
    assert [each(IMAGE) for each in versions] == [1, 2, 1000]


def test_a_helper_is_followed_through_a_reload_and_not_through_an_edit(imported):
    imported("lib", PEAK % 1)
    main = imported("app", HEAD + "from lib import peak\n@jit\ndef f(a):\n    return peak(a)\n")
    Path("lib.py").write_text(PEAK % 1000)
    linecache.clearcache()
    assert main.f(IMAGE) == 1
    main.peak = imported("lib", PEAK % 2).peak
    assert main.f(IMAGE) == 2


def test_an_edit_before_jit_is_refused_unless_it_spares_the_function(imported):
    peak = imported("edited", PEAK % 1).peak
    Path("edited.py").write_text((PEAK % 1).replace("+ 1", "+ 1.0"))
    with pytest.raises(vsoc.Error, match="does not hold the code that Python is running"):
        jit(peak)(IMAGE)
    Path("edited.py").write_text("# It moves down.\n\n" + PEAK % 1)
    assert jit(peak)(IMAGE) == 1


def test_exec_has_no_source_or_a_false_one(imported):
    file = imported("edited", PEAK % 1).__file__
    for name, message in (("<text>", "define it with `def`"), (file, "does not hold the code")):
        exec(compile(PEAK % 2, name, "exec"), scope := {})
        with pytest.raises(vsoc.Error, match=message):
            jit(scope["peak"])(IMAGE)


def test_a_notebook_compiles_each_statement_of_a_cell_alone():
    text, scope = PEAK % 1 + "await something()\n", {}
    linecache.cache["<notebook>"] = len(text), None, text.splitlines(keepends=True), "<notebook>"
    for statement in ast.parse(text).body[:-1]:
        exec(compile(ast.Module([statement], []), "<notebook>", "exec"), scope)
    assert jit(scope["peak"])(IMAGE) == 1


def test_code_and_defaults_that_are_replaced_in_place():
    first, second = (define(f"def f(k=1):\n    return k + {each}\n")["f"] for each in (0, 10))
    compiled = jit(first)
    assert compiled() == 1
    first.__code__ = second.__code__
    assert compiled() == 11
    first.__defaults__ = (2,)
    assert compiled() == 12


@pytest.mark.parametrize("decorate", [lambda function: function, jit], ids=["plain", "jitted"])
def test_a_wrapper_is_compiled_with_its_own_parameters(decorate):
    @decorate
    def peak(a, k=5):
        return smil.maxVal(a) + k

    @functools.wraps(peak)
    def wrapper(a, k=1):
        assert k > 0  # which pytest rewrites
        return 10 * peak(a, k)

    @jit
    def caller(a):
        return wrapper(a)

    assert jit(wrapper)(IMAGE) == caller(IMAGE) == 10


def test_a_wrapper_that_takes_any_keyword_is_refused():
    @functools.wraps(define(PEAK % 1)["peak"])
    def wrapper(*arguments, **keywords):
        return 0

    with pytest.raises(vsoc.Error, match=r"cannot take `\*\*keywords`, as `wrapper` does"):
        jit(wrapper)(IMAGE)


def test_a_jitted_helper_that_is_defined_again():
    scope = define(PEAK % 0 + "@jit\ndef f(a):\n    return peak(a)\n")
    for value in (1, 2):
        function = define(PEAK % value)["peak"]
        del scope["peak"]  # so that the next one may get its address
        scope["peak"] = jit(function)
        assert scope["f"](IMAGE) == value


def test_a_pickle_carries_the_text_that_was_given(imported):
    old = jit(imported("edited", PEAK % 1).peak)
    imported("edited", PEAK % 2)
    linecache.clearcache()
    assert pickle.loads(pickle.dumps(old))(IMAGE) == 1


def test_a_pickle_names_a_jitted_helper_that_can_be_imported(imported):
    library = imported("lib", (PEAK % 1).replace("def", "@jit\ndef"))
    sent = pickle.dumps(jit(define("def f(a):\n    return peak(a)\n", peak=library.peak)["f"]))
    assert b"maxVal" not in sent and pickle.loads(sent)(IMAGE) == 1


@pytest.mark.parametrize(
    "value", [None, np.ma.masked_all((4, 4), np.uint8), PIL.Image.new("P", (4, 4))], ids=type
)
def test_what_is_no_smil_image_is_refused(value):
    with pytest.raises(vsoc.Error, match=r"None|of the type"):
        jit(define(PEAK % 1)["peak"])(value)


def test_run_caches_the_script_that_it_read(tmp_path, monkeypatch):
    script, programs = tmp_path / "script.py", []
    script.write_text("print('as it was')")
    key_of = native.key_of

    def edit_meanwhile(*parts):
        script.write_text("print('edited')")
        return key_of(*parts)

    monkeypatch.setattr(native, "key_of", edit_meanwhile)
    monkeypatch.setattr(native, "become", lambda program, arguments: programs.append(program))
    with pytest.raises(SystemExit):
        cli.run(str(script), target="freia")
    assert b"as it was" in programs[0].read_bytes()
