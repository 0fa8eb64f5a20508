"""How a program and Python reach the standard library."""

import pickle
import pydoc
from pathlib import Path

import numpy as np
import pytest
from oracles.hisui_twin import interpreted

import hisui
import vsoc
from hisui.front import library
from hisui.program import definition_of

DOT = np.pad(np.uint8([[9]]), 2)
GROWN = np.pad(np.full((3, 3), 9, np.uint8), 1)
GROW = 'import "std";\n(image)a, (int)r > main > a {\n  a = Dilate(a, r);\n}\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result(source, *arguments):
    return interpreted(hisui.compile(source).main, *arguments)[0]


def test_a_program_calls_the_library_but_does_not_export_it():
    assert np.array_equal(result(GROW, DOT, 1), GROWN)
    assert repr(hisui.compile(GROW)) == "<Hisui program with main>"


def test_an_imported_file_and_a_stream_function_may_use_it():
    Path("grow.hsi").write_text('import "std"; (image)a > Grow > a { a, 1 > Dilate > a; }')
    source = 'import "grow.hsi"; import "std"; (stream)st > main > st { (image)f@st { f = Erode(Grow(f), 0); } }'
    assert np.array_equal(next(hisui.compile(source).main([DOT])), GROWN)


def test_the_user_s_names_win_and_do_not_reach_into_the_library():
    source = """import "std";
    (int)m = 7; (int)Close = 1;
    (int)a, (int)b > max > (int)c { c = 0; }
    (image)a, (int)r > Dilate > a { a = Close(a, r); (pixel)p@a { p += m + max(1, 2); } }
    (image)a > main > a { a = Dilate(a, Close); }"""
    assert np.array_equal(result(source, DOT * 0 + 9), DOT * 0 + 16)


def test_private_functions_are_unknown():
    private = next(name for name in library.entries(library.read()) if name[0] == "_")
    with pytest.raises(vsoc.Error, match=f"unknown function '{private}'"):
        hisui.compile(GROW.replace("Dilate", private))
    assert not hasattr(hisui.std, private)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GROW.replace("Dilate", "Dilat"), "did you mean 'Dilate'"),
        (GROW.replace('import "std";', ""), 'write import "std"; first'),
        (GROW.replace('"std"', '"lib/std"'), "cannot read 'lib/std'"),
        (GROW.replace('"std"', '"./std"'), "cannot read 'std'"),
    ],
)
def test_slips_are_explained(source, message):
    with pytest.raises(vsoc.Error, match=message):
        hisui.compile(source)


def test_a_file_named_std_comes_first_also_if_it_appears_later():
    sent = pickle.dumps(hisui.compile(GROW).main)
    Path("std").write_text("(image)a, (int)r > Dilate > a { (pixel)p@a { p = r; } }")
    assert (result(GROW, DOT, 3) == 3).all()
    assert np.array_equal(interpreted(pickle.loads(sent), DOT, 1)[0], GROWN)
    Path("std").unlink()
    Path("std").mkdir()
    assert np.array_equal(result(GROW, DOT, 1), GROWN)


def test_only_what_is_called_is_parsed():
    module = definition_of(hisui.compile(GROW.replace("Dilate", "Open")).main).sources.module
    assert set(module.functions["Open"].library.functions) == {
        "Open",
        "Erode",
        "Dilate",
        "_Least",
        "_Greatest",
        "_Radius",
    }


def test_its_text_is_in_the_keys_of_kernels_and_journals(monkeypatch):
    before = definition_of(hisui.compile(GROW).main).sources
    edited = library.read().replace("max(", "min(")
    monkeypatch.setattr(library, "read", lambda: edited)
    after = definition_of(hisui.compile(GROW).main).sources
    assert before.key != after.key and before.import_digests != after.import_digests
    assert not result(GROW, DOT, 1).any()


@pytest.mark.parametrize("radius", ["r", "-2"])
def test_an_error_within_is_at_the_user_s_call(radius):
    source = GROW.replace("Dilate(a, r)", f"Open(a, {radius})")
    with pytest.raises(
        vsoc.Error, match="the radius must lie between 0 and 1000000, but is -2"
    ) as caught:
        result(source, DOT, -2)
    (found,) = caught.value.diagnostics
    assert (str(found.span), found.notes) == ("<hisui>:3:7", ())


def test_it_fuses_and_explain_names_the_line_of_the_call():
    source = 'import "std";\n(image)a > main > a {\n  a = Dilate(a, 1);\n  (pixel)p@a { p = 255 - p; }\n}'
    text = hisui.compile(source).main.explain(np.zeros((480, 640), np.uint8))
    assert "lines 3, 4" in text


def test_from_python():
    assert np.array_equal(hisui.std.Dilate(DOT, r=1), GROWN)
    assert np.array_equal(pickle.loads(pickle.dumps(hisui.std.Dilate))(DOT, 1), GROWN)
    assert "Dilate" in dir(hisui.std) and "std" in dir(hisui)
    assert "The maximum of each channel" in pydoc.render_doc(hisui.std.Dilate)
    with pytest.raises(AttributeError, match="did you mean 'Dilate'"):
        hisui.std.dilate  # noqa: B018
    with pytest.raises(
        vsoc.Error, match="the radius must lie between 0 and 1000000, but is -1"
    ) as caught:
        hisui.std.Dilate(DOT, -1)
    assert caught.value.diagnostics[0].span.file == __file__


def test_cutting_the_text_finds_what_the_parser_does():
    parsed = [
        name
        for path in sorted(library.FOLDER.glob("*.hsi"))
        for name in vars(hisui.load(path))["_functions"]
    ]
    assert parsed == list(library.entries(library.read()))
