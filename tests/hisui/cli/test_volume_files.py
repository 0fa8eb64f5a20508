"""The command reads a TIFF stack or a .npy file as one volume, and writes a volume as one."""

import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from hisui.cli.commands import main
from vsoc.support.images import read_image, write_image

PROGRAM = """
(volume)v > main > v, (long)depth { depth = v.depth;  (pixel)p@v { p = p[0, 0, 1]; } }
(volume)v > Top > (image)top { top = blank(v.width, v.height, 1, v.type); (pixel)p@top { p = v[p.x, p.y, 0]; } }
(volume)v > NoRed > v { (pixel)p@v { p.R = 0; } }
"""
VOLUME = np.random.default_rng(0).integers(0, 9999, (6, 5, 7), np.uint16)


def shifted(volume):
    return np.concatenate([volume[1:], volume[-1:]])


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("p.hsi").write_text(PROGRAM)
    tifffile.imwrite("v.tif", VOLUME)

    def run(line, status=0):
        name, *words = line.split()
        monkeypatch.setattr(sys, "argv", ["hisui", name, "p.hsi", *words])
        with pytest.raises(SystemExit) as exit:
            main()
        printed = "".join(capsys.readouterr())
        assert (exit.value.code or 0) == status, printed
        return printed

    return run


def test_stacks_and_arrays(command):
    assert command("run v.tif -o out.npy") == "depth = 6\n"
    assert np.array_equal(np.load("out.npy"), shifted(VOLUME))
    command("run out.npy -o out.tif")
    assert np.array_equal(tifffile.imread("out.tif"), shifted(shifted(VOLUME)))


@pytest.mark.parametrize("shape", [(1, 5, 7), (3, 5, 7), (5, 6, 3), (4, 1, 1)])
def test_a_shape_that_looks_like_colour_survives_a_stack(command, shape):
    np.save("a.npy", volume := np.resize(VOLUME, shape))
    command("run a.npy -o b.tif")
    command("run b.tif -o c.npy")
    assert np.array_equal(np.load("c.npy"), shifted(shifted(volume)))


@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_a_stack_in_colour(command, order):
    tifffile.imwrite("c.tif", colours := np.resize(VOLUME, (5, 2, 7, 3)), photometric="rgb")
    command(f"run c.tif -o out.tif --entry NoRed --order {order}")
    assert np.array_equal(tifffile.imread("out.tif"), colours * [0, 1, 1])


def test_many_volumes(command):
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", VOLUME)
    np.save("in/b.npy", VOLUME[:2])
    assert command("run in -o out/") == "in/a.tif: depth = 6\nin/b.npy: depth = 2\n"
    assert np.array_equal(tifffile.imread("out/a.tif"), shifted(VOLUME))
    assert np.array_equal(np.load("out/b.npy"), shifted(VOLUME[:2]))
    assert "2 of 2 were already done" in command("run in -o out/ --resume")
    command("run in/a.tif in/b.npy -o tops/{}.png --entry Top")
    assert np.array_equal(read_image("tops/b.png").pixels, VOLUME[0])


def test_mistakes(command):
    for output in ("out.png", "out/{}.png", "out.mkv"):
        assert "its format does not hold a volume" in command(f"run v.tif -o {output}", 1)
    assert "give one for each" in command("run v.tif", 2)
    write_image("a.png", VOLUME[0])
    assert "neither a TIFF stack nor a .npy file" in command("run a.png -o out.tif", 1)
    np.save("flat.npy", VOLUME[0])
    assert "must be a volume" in command("run flat.npy -o out.tif", 1)
    np.save("empty.npy", VOLUME[:0])
    assert "the volume is empty" in command("run empty.npy -o out.tif", 1)
    tifffile.imwrite("v.tif", VOLUME[0, 1:], append=True)
    assert "page 6 is uint16 of shape (4, 7)" in command("run v.tif -o out.tif", 1)
    assert not Path("out.tif").exists()


def test_types_come_from_a_stack_or_from_the_option(command):
    assert "stencil" in command("explain v.tif")
    assert "stencil" in command("explain -t float16x3")
    assert "int8[2]" in command("emit --ir -t int8x2")
