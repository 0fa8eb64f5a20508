"""With order="bgr", a program does to BGR arrays what it otherwise does to RGB ones."""

import pickle
import random
import sys

import dask.array as da
import numpy as np
import pytest
from generators.random_hisui import RandomPipeline, RandomProgram
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
import vsoc
from hisui.cli.commands import main
from vsoc.support.images import read_image, write_image
from vsoc.support.video import read_frames

SOURCE = """
(image)a, (pixel)tint > main > a, (image)made, (long)red, (pixel)corner {
  made = blank(a, 3, uint8);
  corner = tint;
  (pixel)p@a { corner = max(corner, p);  made[p] = {p.R, 7, p[1, 0].C[2]};  red += p.C[0];  p.B = tint.R; }
}
(stream)st, (pixel)tint > Tint > st, (pixel)last {
  last = tint;
  (image)f@st { last = f[0, 0] + 0 * last;  (pixel)p@f { p.R = tint.B; } }
}
(stream)st > Corners > (stream)corners { (image)f@st { emit(corners, f[0, 0] * f[0, 0].R); } }
(stream)st > NoRed > st { (image)f@st { (pixel)p@f { p.R = 0; } } }
(image)a > Blur > a { (pixel)p@a { p = (p[-1, 0] + p[1, 0]) / 2; } }
"""
RGBA = np.random.default_rng(0).integers(0, 256, (6, 70, 4), np.uint8)
RGB = RGBA[..., :3]


def swapped(colours):
    colours = np.asarray(colours)
    return colours[..., [2, 1, 0, 3][: colours.shape[-1]]]


def expected(image, tint):
    a, made, red, corner = hisui.compile(SOURCE).main(image, tint)
    return [swapped(a), swapped(made), red, swapped(corner)]


@pytest.mark.parametrize(("image", "target"), [(RGB, "cpu"), (RGBA, "cpu"), (RGBA, "opencl")])
def test_channels_literals_and_pixel_arguments(image, target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    tint = [1, 2, 3, 4][: image.shape[2]]
    found = hisui.compile(SOURCE, order="bgr", target=target).main(swapped(image), swapped(tint))
    assert_same_bits(found, expected(image, tint))
    assert found[2] == image[..., 0].sum()


def test_chunks_and_pickles_keep_the_order():
    function = pickle.loads(pickle.dumps(hisui.compile(SOURCE, order="bgr"))).main
    found = da.compute(*function(da.from_array(swapped(RGB), (4, 30, 3)), [3, 2, 1]))
    assert_same_bits(found, expected(RGB, [1, 2, 3]))


def test_streams_of_arrays_and_of_files(tmp_path):
    program = hisui.compile(SOURCE, order="bgr")
    write_image(tmp_path / "a.png", RGB)
    np.save(tmp_path / "a.npy", swapped(RGB))
    wanted = np.dstack([RGB[..., 2], RGB[..., 1], np.full_like(RGB[..., 0], 30)])
    for stream in ([swapped(RGB)] * 2, tmp_path / "a.png", tmp_path / "a.npy"):
        frames = program.Tint(stream, [30, 20, 10])
        assert np.array_equal(list(frames)[-1], wanted)
        assert np.array_equal(frames.result, swapped(RGB[0, 0]))
    (corner,) = program.Corners([swapped(RGB)])
    assert np.array_equal(corner, swapped(RGB[0, 0]) * np.int64(RGB[0, 0, 0]))


@pytest.mark.parametrize("kind", [RandomProgram, RandomPipeline])
def test_random_programs(kind):
    programs = (kind(random.Random(seed)) for seed in range(16))
    for made in (each for each in programs if each.channels > 2):
        a, b, *numbers = made.arguments(3, 4)
        wanted = interpreted(hisui.compile(made.source).main, a, b, *numbers)
        function = hisui.compile(made.source, order="bgr").main
        found = interpreted(function, swapped(a), swapped(b), *numbers)
        found = [swapped(it) if np.shape(it)[2:] in ((3,), (4,)) else it for it in found]
        assert_same_bits(tuple(found), wanted, made.source)


def test_it_costs_nothing():
    texts = [hisui.compile(SOURCE, order=each).Blur.explain(RGB) for each in ("rgb", "bgr")]
    assert texts[0] == texts[1] and "stay interleaved" in texts[1]


def test_an_unknown_order():
    with pytest.raises(vsoc.Error, match="order must be one of 'rgb', 'bgr', not 'BGR'"):
        hisui.compile(SOURCE, order="BGR")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.hsi").write_text(SOURCE)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hisui", "run", "p.hsi", *line.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        assert not exit.value.code
        return capsys.readouterr()

    return run


def test_the_command_reorders_all_files_but_npy(command):
    write_image("a.png", RGB)
    a, made, _, corner = expected(RGB, [1, 2, 3])
    printed = command("a.png [3,2,1] -o b.png -o made.npy --order bgr").out
    assert np.array_equal(read_image("b.png").pixels, swapped(a))
    assert np.array_equal(np.load("made.npy"), made) and f"corner = {corner.tolist()}" in printed
    command("a.png -o b.tif --entry NoRed --order bgr")
    assert np.array_equal(next(read_frames("b.tif")).pixels, RGB * [0, 1, 1])


def test_a_resumed_batch_does_not_mix_the_orders(command):
    np.save("a.npy", RGB)
    line = "a.npy [1,2,3] -o first/ -o second/ --resume"
    assert f"red = {RGB[..., 0].sum()}" in command(line).out
    assert f"red = {RGB[..., 2].sum()}" in command(f"{line} --order bgr").out
    assert "already done" in command(f"{line} --order bgr").err
