"""A failure is a code for a script that looks at it, and an exception for one that does not."""

import runpy
import textwrap

import pytest

import vsoc
from smil2freia import jit, smil

HEAD = """\
import smil2freia.smil as smil
a, yes = smil.Image(2, 2), True
def save(name='absent/a.png'):
    return smil.write(a, name)
"""
IGNORED = [
    "smil.read('absent.png', a)",
    "a.load('absent.png')",
    "smil.add(*[a, smil.Image(3, 3), a])",
    "save()",
    "(lambda: save())()",
    "unread = save()",
    "_ = save()",
    "yes and save()",
    "save() if yes else None",
    "[save(name) for name in ['absent/a.png']]",
    "for name in ['absent/a.png']:\n    save(name)",
]
LOOKED_AT = [
    "assert save() == smil.RES_ERR_IO",
    "status = save()\nassert status < 0",
    "status = save()\ndef later():\n    assert status < 0\nlater()",
    "status = save() if yes else 1\nassert status < 0",
    "statuses = [save(name) for name in ['absent/a.png']]\nassert statuses == [-97]",
    "assert [save(name) for name in ['absent/a.png']] == [-97]",
    "image = smil.Image('absent.png')\nassert image is None",
]


@pytest.fixture(params=["script", "function"])
def run(request, tmp_path, monkeypatch):
    def run(code):
        if request.param == "function":
            code = f"def main():\n{textwrap.indent(code, '    ')}\nmain()"
        (tmp_path / "script.py").write_text(HEAD + code)
        runpy.run_path("script.py", run_name="__main__")

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("code", IGNORED)
def test_an_ignored_failure_raises(run, code):
    with pytest.raises(vsoc.Error, match=r"No such file|differ in size"):
        run(code)


@pytest.mark.parametrize("code", LOOKED_AT)
def test_a_failure_that_is_looked_at_is_a_code(run, code, capsys):
    run(code)
    assert "No such file" in capsys.readouterr().err


def test_a_jitted_function_hands_its_status_on():
    add, a, small = jit(lambda a, b: smil.add(a, b, a), "freia"), smil.Image(), smil.Image(2, 2)
    assert add(a, small) == smil.RES_ERR_BAD_SIZE
    with pytest.raises(vsoc.Error, match="failed with the code -98"):
        add(a, small)


def test_a_later_cell_of_a_notebook_can_look_at_a_status(tmp_path):
    names = {"__name__": "__main__", "smil": smil, "path": tmp_path / "absent.png"}
    exec("status = smil.read(path, smil.Image())", names)
    assert names["status"] == smil.RES_ERR_IO
