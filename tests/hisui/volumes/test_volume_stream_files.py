"""A stream of volumes comes from stacks, hyperstacks and arrays, and goes to a hyperstack."""

import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import hisui
import vsoc
from hisui.cli.commands import main
from vsoc.support.images import read_volume, read_volumes, write_hyperstack, write_image

NO_RED = "(stream)st > main > st { (volume)f@st { (pixel)p@f { p.R = 0; } } }"
DEPTHS = "(stream)st > main > (stream)depths { (volume)f@st { emit(depths, f.depth); } }"
GREY = np.random.default_rng(0).integers(0, 256, (2, 5, 6, 7), np.uint8)
COLOUR = np.random.default_rng(1).integers(1, 256, (2, 5, 6, 7, 3), np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stacks").mkdir()
    for time, volume in enumerate(COLOUR):
        tifffile.imwrite(f"stacks/{time}.tif", volume, photometric="rgb")
    tifffile.imwrite("hyper.tif", GREY, imagej=True, metadata={"axes": "TZYX"})


@pytest.fixture
def command(monkeypatch, capsys):
    def run(source, words, status=0):
        Path("p.hsi").write_text(source)
        monkeypatch.setattr(sys, "argv", ["hisui", "run", "p.hsi", *words.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        printed = "".join(capsys.readouterr())
        assert (exit.value.code or 0) == status, printed
        return printed

    return run


@pytest.mark.parametrize(
    ("path", "count"), [("stacks", 2), ("stacks/1.tif", 1), ("hyper.tif", 2), ("all.npy", 2)]
)
def test_a_path_gives_volumes(path, count):
    np.save("all.npy", GREY)
    assert list(hisui.compile(DEPTHS).main(path)) == [5] * count


def test_a_stream_that_is_only_paired_gives_volumes_too():
    source = """(stream)st, (stream)other > main > (stream)corners {
      (volume)f@st { emit(corners, other[f][6, 5, 4].V); } }"""
    assert list(hisui.compile(source).main(GREY, "hyper.tif")) == list(GREY[:, 4, 5, 6])


def test_a_colour_image_is_not_taken_for_a_volume():
    write_image("photo.png", COLOUR[0, 0])
    with pytest.raises(vsoc.Error, match=r"neither a TIFF stack nor a \.npy file"):
        list(hisui.compile(DEPTHS).main("photo.png"))


def test_several_volumes_are_not_taken_for_one():
    with pytest.raises(vsoc.Error, match=r"it holds 2 volumes, .*; use it as a stream"):
        read_volume("hyper.tif")


def test_the_command_writes_a_hyperstack_in_true_colours(command):
    command(NO_RED, "stacks -o out.tif --order bgr")
    assert np.array_equal(tifffile.imread("out.tif"), COLOUR * [0, 1, 1])


def test_a_video_takes_no_volumes(command):
    source = "(stream)st > main > (stream)o { (image)f@st { emit(o, blank(3, 6, 5, 1, uint8)); } }"
    assert "a video does not hold volumes" in command(source, "hyper.tif -o out.mkv", status=1)
    assert not Path("out.mkv").exists()


@pytest.mark.parametrize("shape", [(1, 3, 4, 1), (2, 1, 1, 1), (3, 3, 4, 3), (2, 3, 4, 5, 7)])
def test_a_hyperstack_keeps_its_axes(shape):
    volumes = np.random.default_rng(2).random(shape).astype(np.float16)
    write_hyperstack("out.tif", volumes)
    assert np.array_equal([each.pixels for each in read_volumes("out.tif")], volumes)


def test_a_hyperstack_has_one_depth():
    with pytest.raises(vsoc.Error, match="frame 1 differs in depth from the first"):
        write_hyperstack("out.tif", [GREY[0], GREY[1, :4]])


@pytest.mark.parametrize(("axes", "problem"), [("ZT", "5 volumes"), ("ZC", "5 channels")])
def test_planes_that_alternate_are_not_taken_for_one_volume(axes, problem):
    tifffile.imwrite("out.tif", GREY, photometric="minisblack", metadata={"axes": f"{axes}YX"})
    with pytest.raises(vsoc.Error, match=problem):
        read_volume("out.tif")
