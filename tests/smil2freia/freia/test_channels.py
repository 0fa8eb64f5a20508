"""Channels, `fdescio`, and sequences of files."""

from pathlib import Path

import numpy as np
import pytest
from harness.freia_channels import BYTES, PICTURE, frames, send

from smil2freia import freia
from vsoc.support.images import read_image, write_image


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_figure_6_of_the_paper():
    write_image("input0.png", BYTES)
    freia.initialize("app", "argument")
    fdin, fdout = freia.DataIO(), freia.DataIO()
    fdin.openInput(0)
    fdout.openOutput(0, fdin.framewidth, fdin.frameheight, fdin.framebpp)
    imin = freia.Data2D(fdin.framebpp, fdin.framewidth, fdin.frameheight)
    imin.rxImage(fdin)
    imout = freia.Data2D(fdin.framebpp, fdin.framewidth, fdin.frameheight)
    imin.cipoDilate(imout, 8, 1)
    imout.txImage(fdout)
    freia.shutdown()
    assert read_image("output0_0.png").pixels[2, 3] == BYTES[1:4, 2:5].max()


@pytest.mark.parametrize("suffix", ["png", "PGM"])
def test_depths(suffix, monkeypatch):
    monkeypatch.setenv("FREIA_OUT3", f"100%% é%02d.{suffix}")
    monkeypatch.setenv("FREIA_IN1", f"100%% é%02d.{suffix}")
    send(3, PICTURE, BYTES, bpp=16)
    assert np.array_equal(read_image(f"100% é00.{suffix}").pixels, PICTURE)
    assert frames(channel=1) == [PICTURE.tolist(), BYTES.tolist()]
    send(3, BYTES.astype(np.uint16))
    source, wide = freia.DataIO(), freia.Data2D(16, 7, 5)
    assert source.openInputFile(f"100% é00.{suffix}") == wide.rxImage(source) == freia.OK
    assert source.framebpp == 8 and np.array_equal(wide, BYTES)


DESCRIPTION = """\
# Caméra
fdin0 { type = v4l; }
fdin2
{
\ttype = pgm;  # grey
  dir = my frames ;
  file = "f;%03d.pgm";
  start = 7;
}
fdout0 { type = png; dir = my frames; file = result%d }"""


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_description(start, line_end, capfd, monkeypatch):
    Path("fdescio").write_bytes((start + DESCRIPTION.replace("\n", line_end)).encode())
    Path("my frames").mkdir()
    for number in (6, 7, 8, 10):
        write_image(f"my frames/f;{number:03}.pgm", BYTES // number)
    assert frames(channel=2) == [(BYTES // number).tolist() for number in (7, 8, 10)]
    send(0, BYTES)
    assert Path("my frames/result0").read_bytes()[1:4] == b"PNG"
    assert not capfd.readouterr().err
    assert freia.DataIO().openInput(0) == freia.NOT_IMPLEMENTED
    assert "fdescio:2: the type 'v4l'" in capfd.readouterr().err
    monkeypatch.setenv("FREIA_IN0", "my frames/result0")
    assert frames() == [BYTES.tolist()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fdin0 {\n file = a.pgm\n start = 1; }", "fdescio:2: expected ';'"),
        ("fdin0 {\n file = a.pgm;", "fdescio:2: expected a key or '}'"),
        ("fdin0 file", "fdescio:1: expected '{'"),
        ('fdin0 { file = "a;\n}', "fdescio:1: the quote is not closed"),
        ("fdin0 {}\nfdin0 {}", "fdescio:2: 'fdin0' is described twice"),
        ("fdin0 { start = one; }", "the start 'one' is not a frame number"),
        pytest.param(
            "fdin0 {}".encode("utf-16-le").decode(), "save the file as UTF-8", id="UTF-16"
        ),
        ("fdin0 { flie = a.pgm; }", "the key 'flie' is not type, dir, file or start"),
        ("fdin0 { file = a.pgm; file = b.pgm; }", "the key 'file' is given twice"),
        ("fd_in0 { file = a.pgm; }", "'fd_in0' is not a channel"),
        ("fdin0 { type = gif; }", "the type 'gif' is not pgm or png"),
        *(
            (f"fdin0 {{\nfile = {name}; }}", f"fdescio:2: the name '{name}' may hold one number")
            for name in ("%s", "%n", "%d%d", "a%", "%99999d")
        ),
    ],
)
def test_wrong_descriptions(text, message, capfd):
    Path("fdescio").write_text(text)
    assert freia.DataIO().openInput(0) == freia.INVALID_PARAM
    assert message in capfd.readouterr().err


def test_names_and_keys_in_any_case():
    Path("fdescio").write_text("FDIN00 { Type = PGM; File = 'a b.pgm'; }")
    write_image("a b.pgm", BYTES)
    assert frames() == [BYTES.tolist()]


def write_pixels(*names):
    """Files of one pixel, whose value is their place in the list."""
    for value, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"P2 1 1 255 {value}")


@pytest.mark.parametrize(
    ("pattern", "names", "others"),
    [
        ("f%d.pgm", "f1.pgm f2.pgm f10.pgm", "f.pgm f3.png fx4.pgm f5x.pgm"),
        ("f%d", "f-10 f-2 f0 f1 f5", ""),
        ("f%d", "f08 f09 f10", ""),
        ("%03d", "998 999 1000", ""),
        ("f%d", "f0 f1", "f000 f001 f002"),
        ("f%03d", "f000 f001", "f0 f1 f2"),
        ("run%d/a", "run1/a run3/a run20/a", "run1/b"),
    ],
)
def test_a_sequence_gives_all_its_files_in_order(pattern, names, others, monkeypatch):
    write_pixels(*names.split(), *others.split())
    monkeypatch.setenv("FREIA_IN0", pattern)
    assert frames() == [[[value]] for value in range(len(names.split()))]


def test_sequences_that_are_refused(capfd, monkeypatch):
    write_pixels(*("a1", "a2", "a3", "b1", "b3", "b4"), *("c7", "c8", "d01", "d001", "e0", "e1"))
    Path("fdescio").write_text("fdin5 { file = a%d; start = 0; } fdin6 { file = e%d; start = 0; }")
    for channel, name in enumerate("abcde"):
        monkeypatch.setenv(f"FREIA_IN{channel}", f"{name}%d")
    first, second = freia.DataIO(), freia.DataIO()
    assert first.openInput(0) == second.openInput(2) == second.openInput(6) == freia.OK
    refusals = {1: "'b3' would be paired", 3: "same number", 4: "'e0' would be", 5: "read 'a0'"}
    for channel, message in refusals.items():
        assert second.openInput(channel) == freia.TRANSMIT_ERROR
        assert message in capfd.readouterr().err


def test_a_file_of_several_images_is_a_stream(monkeypatch):
    write_image("one.png", np.array([[4]], np.uint8))
    netpbm = b"P5 1 1 255 \1\nP2 1 1 9 2 # two\nP5\r\n1 1\r\n255\r\n\3P2 1 1 9 5\n"
    Path("all").write_bytes(netpbm + 2 * Path("one.png").read_bytes())
    monkeypatch.setenv("FREIA_IN0", "all")
    assert frames() == [[[value]] for value in (1, 2, 3, 5, 4, 4)]


def test_a_stream_that_is_cut_within_an_image_says_so(monkeypatch, capfd):
    one = b"P5 1 1 255 \7"
    monkeypatch.setenv("FREIA_IN0", "all")
    for length in range(1, len(one)):
        Path("all").write_bytes(one * 2 + one[:length])
        source, image = freia.DataIO(), freia.Data2D(8, 1, 1)
        assert source.openInput(0) == freia.OK and source.framecount == 3
        assert [image.rxImage(source) for _ in range(3)] == [0, 0, freia.TRANSMIT_ERROR]
        assert "cannot read 'all'" in capfd.readouterr().err


@pytest.mark.parametrize(("bpp", "most"), [(8, 255), (16, 32767)])
def test_a_value_that_the_image_cannot_hold_is_refused(bpp, most, capfd):
    source, image = freia.DataIO(), freia.Data2D(bpp, 1, 1)
    for value, status in (most, freia.OK), (most + 1, freia.TRANSMIT_ERROR):
        Path("a").write_text(f"P2 1 1 65535 {value}")
        assert source.openInputFile("a") == freia.OK and image.rxImage(source) == status
        assert image.get(0, 0) == most
    assert f"the value {most + 1} does not fit" in capfd.readouterr().err
    unsigned = freia.Data2D(16, 1, 1, is_unsigned=True)
    assert unsigned.rxImage(source) == freia.OK
    assert unsigned.get(0, 0) == np.asarray(unsigned.createLink())[0, 0] == most + 1


@pytest.mark.parametrize(("bpp", "value"), [(8, 256), (8, -1), (16, -1)])
def test_a_value_that_the_file_cannot_hold_is_refused(bpp, value, capfd):
    sink, image = freia.DataIO(), freia.Data2D(16, 2, 1)
    image.set(1, 0, value)
    assert sink.openOutputFile("a.png", 2, 1, bpp) == freia.OK
    assert image.txImage(sink) == freia.TRANSMIT_ERROR and not Path("a.png").exists()
    assert f"the value {value} does not fit" in capfd.readouterr().err


def test_python_protects_a_file_while_its_channel_is_open(capfd):
    write_image("a.png", BYTES)
    source, sink, image = freia.DataIO(), freia.DataIO(), freia.Data2D(8, 7, 5)
    assert source.openInputFile("a.png") == freia.OK
    assert sink.openOutputFile("a.png", 7, 5, 8) == freia.TRANSMIT_ERROR
    assert "one of the program's inputs" in capfd.readouterr().err
    source.closeInput()
    for _ in range(2):
        assert sink.openOutputFile("a.png", 7, 5, 8) == image.txImage(sink) == freia.OK
    assert image.txImage(sink) == freia.TRANSMIT_ERROR


def test_misused_channels(capfd):
    write_image("input0.png", BYTES)
    source, sink, image = freia.DataIO(), freia.DataIO(), freia.Data2D(8, 2, 2)
    assert image.rxImage(source) == freia.TRANSMIT_ERROR
    assert source.openInput(0) == sink.openOutput(0, 7, 5, 8) == freia.OK
    assert image.rxImage(source) == image.txImage(sink) == freia.SIZE_ERROR
    assert image.txImage(source) == image.rxImage(sink) == freia.TRANSMIT_ERROR
    assert sink.openOutputFile("a.jpg", 2, 2, 8) == freia.NOT_IMPLEMENTED
    assert sink.openOutputFile("absent/a.png", 2, 2, 8) == freia.OK
    assert image.txImage(sink) == freia.TRANSMIT_ERROR
    assert capfd.readouterr().err.count("error") == 7
    assert [path.name for path in Path().iterdir()] == ["input0.png"]
