"""Channels, `fdescio`, and the files that libfreia reads and writes."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from png_bytes import exif, png

from smil2freia import freia
from vsoc import Error
from vsoc.support.images import read_image, write_image

PICTURE = np.random.default_rng(0).integers(0, 65536, (5, 7)).astype(np.uint16)
BYTES = PICTURE.astype(np.uint8)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames(path=None, channel=0):
    source = freia.DataIO()
    assert (source.openInputFile(path) if path else source.openInput(channel)) == freia.OK
    image, found = freia.Data2D(source.framebpp, source.framewidth, source.frameheight), []
    while image.rxImage(source) == freia.OK:
        found.append(np.array(image).view(f"u{source.framebpp // 8}").tolist())
    assert source.frameindex == source.framecount == len(found)
    return found


def send(channel, *pictures, bpp=8):
    sink = freia.DataIO()
    assert sink.openOutput(channel, 7, 5, bpp) == freia.OK
    for pixels in pictures:
        image = freia.Data2D(8 * pixels.itemsize, 7, 5)
        np.asarray(image)[...] = pixels
        assert image.txImage(sink) == freia.OK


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
    send(3, PICTURE)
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
    for number in (7, 8, 10):
        write_image(f"my frames/f;{number:03}.pgm", BYTES // number)
    assert frames(channel=2) == [(BYTES // 7).tolist(), (BYTES // 8).tolist()]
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


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (b"P2 # a\r\n2 1 # b\n4095\n7 # c\n4095", [[7, 4095]]),
        (b"P5\n2 1\n100#c\n\n#", [[10, 35]]),
        (b"\xef\xbb\xbfP2\r\n2 1\r\n255\r\n7 8", [[7, 8]]),
        (b"P5\r\n2 1\r\n255\r\n\7\x08", [[7, 8]]),
        (b"P5\r2 1\r255\r\n\x08", [[10, 8]]),
        (png(2, 1, 2, 0, b"\0\x40", kind=3, PLTE=b"\5\5\5\x63\x63\x63"), [[99, 5]]),
        (png(2, 1, 8, 0, b"\0\1\2", tRNS=b"\0\1", gAMA=b"\0\1\0\0"), [[1, 2]]),
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, "<")), [[1], [2]]),
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, ">")[:14]), [[1, 2]]),
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, "<")[:19]), [[1, 2]]),
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, "<").replace(b"\3", b"\0")), [[1, 2]]),
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, "<").replace(b"\3\0\1", b"\3\0\xff")), [[1, 2]]),
        (b"P5 1 1 255 \7P5!", [[7]]),
        (png(2, 1, 16, 0, b"\0\1\2\3\4", late={"eXIf": exif(8, ">")}), [[772], [258]]),
        (png(2, 1, 1, 0, b"\0\x40"), [[0, 255]]),
        (png(2, 1, 4, 0, b"\0\x1f"), [[17, 255]]),
        (png(2, 2, 8, 1, b"\0\1\0\2\0\3\4"), [[1, 2], [3, 4]]),
    ],
)
def test_unusual_files_read_as_in_python(data, wanted):
    Path("a").write_bytes(data)
    assert frames("a") == [wanted] == [read_image("a").pixels.tolist()]


@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_is_applied_as_in_python(orientation):
    rows = b"".join(b"\0" + row.tobytes() for row in BYTES)
    Path("a").write_bytes(png(7, 5, 8, 0, rows, eXIf=exif(orientation, ">")))
    assert frames("a") == [read_image("a").pixels.tolist()]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"P5\r\n2 1\r\n255\r\n\r\n\x08", "copied as text"),
        (b"P5 1 1 255 \7" * 2, "images, not one"),
        (b"P5 1 1 255 \7P2 1 1 9 1", "images, not one"),
        (b"P51 1 255 \7", "header is damaged|known image format"),
        (png(1, 1, 8, 0, b"\0\1", acTL=b"\0\0\0\2\0\0\0\0"), "images, not one"),
        (png(2, 3, 8, 0, b"\0\1\2"), "truncated|Not enough image data"),
        (png(2, 1, 8, 0, b"\0\1\2")[:-1], "truncated"),
        (png(2, 1, 8, 0, b"\0\1\2")[:-16] + bytes(4) + png(1, 1, 8, 0, b"")[-12:], "checksum|CRC"),
        (png(2**16, 2**16 + 1, 1, 0, b"", paDd=bytes(600_000)), r"the limit of 2\^32"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_files_that_are_refused_as_in_python(data, message, capfd):
    Path("a").write_bytes(data)
    assert freia.DataIO().openInputFile("a") == freia.TRANSMIT_ERROR
    assert re.search(message, capfd.readouterr().err)
    with pytest.raises(Error, match=message):
        read_image("a")


def test_files_that_cannot_be_read(capfd):
    for mode, name in [
        ("RGB", "colour.png"),
        ("LA", "alpha.png"),
        ("RGB", "a.ppm"),
        ("L", "a.jpg"),
        ("L", "a.tif"),
        ("L", "a.bmp"),
    ]:
        Image.new(mode, (2, 2)).save(name)
    Path("high.pgm").write_bytes(b"P5 1 1 9 \x0a")
    Path("vast.pgm").write_bytes(b"P5 99999999 99999999 255 x")
    Path("vast.png").write_bytes(png(10**8, 10**8, 8, 0, b"\0"))
    Path("empty").touch()
    Path("palette.png").write_bytes(png(1, 1, 8, 0, b"\0\0", kind=3, PLTE=b"\1\2\3"))
    np.save("a.npy", BYTES)
    for name, message in {
        "absent": "No such file",
        ".": "Is a directory",
        "empty": "empty",
        "alpha.png": "alpha",
        "colour.png": "colour",
        "a.ppm": "colour",
        "a.jpg": "a JPEG file",
        "a.tif": "a TIFF file",
        "a.bmp": "a BMP file",
        "a.npy": "a NumPy file",
        "palette.png": "colour",
        "high.pgm": "value 10, above its maximum",
        "vast.pgm": "truncated",
        "vast.png": "truncated",
    }.items():
        assert freia.DataIO().openInputFile(name) == freia.TRANSMIT_ERROR
        printed = capfd.readouterr().err
        assert f"cannot read '{name}'" in printed and message in printed


@pytest.mark.parametrize("suffix", ["png", "pgm"])
def test_a_frame_that_is_cut_anywhere_leaves_the_image_alone(suffix, monkeypatch, capfd):
    write_image(f"0.{suffix}", PICTURE)
    monkeypatch.setenv("FREIA_IN0", f"%d.{suffix}")
    whole, source, image = Path(f"0.{suffix}").read_bytes(), freia.DataIO(), freia.Data2D(16, 7, 5)
    assert source.openInput(0) == image.rxImage(source) == freia.OK
    image.aipoSetConstant(3)
    for length in range(len(whole)):
        Path(f"1.{suffix}").write_bytes(whole[:length])
        assert image.rxImage(source) == freia.TRANSMIT_ERROR
        assert f"1.{suffix}" in capfd.readouterr().err and (np.asarray(image) == 3).all()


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
