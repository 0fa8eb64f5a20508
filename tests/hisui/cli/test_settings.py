"""Defaults and const inputs on the command line."""

import ctypes
import sys

import numpy as np
import pytest

from hisui.cli.commands import main
from vsoc.support.images import read_image, write_image

GREY = np.arange(60, dtype=np.uint8).reshape(3, 20)
SHIFT = """(image)a, (const int)dx, (int)add = 2, (const array)k = {1} > Shift > a {
  (pixel)p@a { p = k[0] * p[dx, 0] + add; }
}"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shift.hsi").write_text(SHIFT)
    (tmp_path / "add.hsi").write_text(
        "(image)a, (const int)n = 2 > F > a { (pixel)p@a { p += n; } }"
    )
    for name in ("a.png", "b.png"):
        write_image(name, GREY)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hisui", *line.split()])
        try:
            main()
        except SystemExit as stop:
            return stop.code or 0, "".join(capsys.readouterr())
        return 0, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("inputs", "factor", "add"),
    [
        ("0", 1, 2),
        ("0 5", 1, 5),
        ("--set dx=0 5", 1, 5),
        ("0 --set k={3}", 3, 2),
        ("0 1 [3]", 3, 1),
    ],
)
def test_run(command, inputs, factor, add):
    assert command(f"run shift.hsi a.png {inputs} -o out.png")[0] == 0
    assert np.array_equal(read_image("out.png").pixels, factor * GREY + add)


@pytest.mark.parametrize(
    ("inputs", "add"), [("a.png b.png", 2), ("a.png b.png 7", 7), ("?.png", 2)]
)
def test_a_batch_tells_its_files_from_an_optional_input(command, inputs, add):
    assert command(f"run add.hsi {inputs} -o out/")[0] == 0
    for name in ("a.png", "b.png"):
        assert np.array_equal(read_image(f"out/{name}").pixels, GREY + add)


def test_check_explain_and_emit(command):
    assert command("check shift.hsi") == (0, "shift.hsi: ok\n")
    assert "stencil" in command("explain shift.hsi --set dx=1")[1]
    assert "stencil" not in command("explain shift.hsi a.png 0")[1]
    assert "+ 17" in command("emit shift.hsi --ir --set dx=17")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("emit shift.hsi", "give it with --set dx=VALUE"),
        ("emit shift.hsi --set d=1", "did you mean 'dx'"),
        ("emit shift.hsi --set dx", "NAME=VALUE"),
        ("emit shift.hsi --set dx=1 --set dx=2", "given twice"),
        ("emit shift.hsi --set dx=0.5", "fits (int)"),
        ("run shift.hsi a.png -o out.png", "takes 2 to 4 input(s)"),
        ("build shift.hsi --set dx=1 --set add=1", "declare it (const int)"),
    ],
)
def test_mistakes(command, line, message):
    status, text = command(line)
    assert status != 0 and message in text


@pytest.mark.slow
def test_a_built_function_does_not_take_its_const_inputs(command, tmp_path):
    (tmp_path / "dot.hsi").write_text(
        "(const array)k, (int)i, (const int)n = 3 > Dot > (int)y { y = k[i] * n; }"
    )
    assert command("build dot.hsi --set k={5,7}")[0] == 0
    header = (tmp_path / "dot.h").read_text()
    assert "dot_Dot(int32_t in_i, int32_t* out_y)" in header and "built for k = [5, 7]" in header
    result = ctypes.c_int32()
    library = ctypes.CDLL(str(next(tmp_path.glob("libdot.*"))))
    assert (library.dot_Dot(1, ctypes.byref(result)), result.value) == (0, 21)


def test_lists_are_numbered_files(command, tmp_path):
    (tmp_path / "swap.hsi").write_text(
        "(list)l > Swap > l, (int)n { n = l.length; l = {l[1], l[0]}; }"
    )
    write_image("in2.png", GREY)
    write_image("in10.png", GREY[:1])
    assert command("run swap.hsi in*.png -o out{}.png") == (0, "n = 2\n")
    assert [read_image(f"out{n}.png").pixels.shape for n in (0, 1)] == [(1, 20), (3, 20)]
    assert "a name with {}" in command("run swap.hsi in*.png -o out.png")[1]
    assert "is an input" in command("run swap.hsi out*.png -o out{}.png")[1]
    for line in ("check swap.hsi", "explain swap.hsi in*.png", "emit swap.hsi -t uint8,float32x3"):
        assert command(line)[0] == 0


@pytest.mark.slow
def test_a_built_function_has_a_buffer_for_each_item(command, tmp_path):
    (tmp_path / "last.hsi").write_text("(list)l > Last > (list)m { m = {l[l.length - 1]}; }")
    assert command("build last.hsi -t uint8,int16")[0] == 0
    head = "(const hisui_buffer* in_l_0_, const hisui_buffer* in_l_1_, hisui_buffer* out_m_0_)"
    assert head in (tmp_path / "last.h").read_text()
