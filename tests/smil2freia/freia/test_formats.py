"""The image files that libfreia reads, and those that it refuses."""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from generators.png_bytes import exif, png
from harness.freia_channels import BYTES, PICTURE, frames
from PIL import Image

from smil2freia import freia
from vsoc import Error
from vsoc.support.images import read_image, write_image


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pam(channels, maximum, samples):
    fields = f"P7\n# a\nHEIGHT 1\nWIDTH 2\nDEPTH {channels}\nMAXVAL {maximum}\nTUPLTYPE A\nENDHDR\n"
    return fields.encode() + samples


def with_pixel_chunks(data, *chunks):
    """A PNG file with these names and contents in the place of its IDAT."""
    bodies = [name + content for name, content in chunks]
    framed = [(len(each) - 4).to_bytes(4) + each + zlib.crc32(each).to_bytes(4) for each in bodies]
    return data[: data.index(b"IDAT") - 4] + b"".join(framed) + data[-12:]


PAIR, PACKED = png(2, 1, 8, 0, b"\0\1\2"), zlib.compress(b"\0\1\2")


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (png(2, 1, 8, 0, b"\0\1\1\1\2\2\2", kind=2), [1, 2]),
        (png(2, 1, 8, 0, b"\0\1\xff\2\xff", kind=4), [1, 2]),
        (png(1, 1, 16, 0, b"\0\1\2\1\2\1\2\xff\xff", kind=6), [258]),
        (png(2, 1, 8, 0, b"\0\0\0", kind=3, PLTE=b"\5\5\5\1\2\3", tRNS=b"\xff\0"), [5, 5]),
        (b"P6 2 1 255 \1\1\1\2\2\2", [1, 2]),
        (b"P3 1 1 4095 300 300 300", [300]),
        (b"P1 3 1 0 11", [255, 0, 0]),
        (b"P4 10 1 \x80\x7f", [0, *[255] * 8, 0]),
        (pam(1, 1, b"\0\1"), [0, 1]),
        (pam(2, 100, b"\7d\x08d"), [7, 8]),
        (pam(3, 4095, b"\1\2" * 3 + bytes(6)), [258, 0]),
        (pam(4, 255, b"\1\1\1\xff\2\2\2\xff"), [1, 2]),
    ],
)
def test_grey_in_other_forms(data, wanted):
    Path("a").write_bytes(data)
    assert frames("a") == [[wanted]]


@pytest.mark.parametrize(
    "data",
    [
        png(2, 1, 8, 0, b"\0\1\2", iTXt=bytes(9 << 20), iCCP=b"?", gAMA=b"", sBIT=b"\x63"),
        png(2, 1, 8, 0, b"\0\1\2", acTL=b"\0\0\0\2\0\0\0\0", late={"a1 b": b""}),
        png(2, 1, 8, 0, b"\0\1\2", tEXt=b"a\0b").replace(b"a\0b", b"a\0c"),
        with_pixel_chunks(PAIR, (b"IDAT", PACKED[:3]), (b"tEXt", b"a\0b"), (b"IDAT", PACKED[3:])),
        PAIR + b"P5 a trailer",
    ],
    ids=["large or wrong", "misnamed", "checksum", "between pixels", "trailer"],
)
def test_metadata_never_makes_a_file_unreadable(data):
    Path("a").write_bytes(data)
    assert frames("a") == [[[1, 2]]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (png(2, 1, 8, 0, b"\0\1\1\1\2\2\3", kind=2), "colour"),
        (png(1, 1, 16, 0, b"\0\1\2\xff\xfe", kind=4), "not opaque"),
        (png(1, 1, 8, 0, b"\0\0", kind=3, PLTE=b"\5\5\5", tRNS=b"\7"), "not opaque"),
        (png(1, 1, 8, 0, b"\0\1", kind=3, PLTE=b"\5\5\5"), "not in its palette"),
        (with_pixel_chunks(PAIR, (b"IDAT", PACKED[:-4]), (b"IDAT", bytes(4))), "damaged"),
        (PAIR.replace(b"\r\n", b"\n"), "line ends"),
        (PAIR * 2, "several images"),
        (PAIR + b"?" + PAIR, "between two of its images"),
        (b"P2 2 1 255 1 2 3", "more than the 2 samples"),
        (b"P1 2 1 12", "above its maximum"),
        (b"P4 9 1 \0", "truncated"),
        (pam(2, 100, b"\7d\x08c"), "not opaque"),
        (pam(5, 255, bytes(10)), "5 channels"),
        (pam(1, 255, b"\0\0").replace(b"WIDTH", b"WIDE"), "header is damaged"),
        (b"Pf 1 1 -1.0 \0\0\0\0", "a PFM file"),
        (b"SIMPLE  =   T", "a FITS file"),
        (b"II+\0\x08\0", "a BigTIFF file"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_not_one_whole_grey_image_is_refused(data, message, capfd):
    Path("a").write_bytes(data)
    assert freia.DataIO().openInputFile("a") == freia.TRANSMIT_ERROR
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
        (png(2, 1, 8, 0, b"\0\1\2", eXIf=b"Exif\0\0" + exif(6, ">")), [[1], [2]]),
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
        (b"P5 1 1 255 \7minimum 7\nP5 1 1 255 \7", "between two of its images"),
        (b"P5\r\n2 1\r\n255\r\n\7", "truncated"),
        (b"P51 1 255 \7", "header is damaged|known image format"),
        (png(1, 1, 8, 0, b"\0\1", acTL=bytes(8), late={"fdAT": bytes(4)}), "images, not one"),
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
        Image.new(mode, (2, 2), (9,) if mode == "L" else (9, 8, 7)[: len(mode)]).save(name)
    Path("high.pgm").write_bytes(b"P5 1 1 9 \x0a")
    Path("vast.pgm").write_bytes(b"P5 99999999 99999999 255 x")
    Path("vast.png").write_bytes(png(60_000, 60_000, 8, 0, b"\0"))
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
    whole, source = Path(f"0.{suffix}").read_bytes(), freia.DataIO()
    image = freia.Data2D(16, 7, 5, is_unsigned=True)
    assert source.openInput(0) == image.rxImage(source) == freia.OK
    image.aipoSetConstant(3)
    for length in range(len(whole)):
        Path(f"1.{suffix}").write_bytes(whole[:length])
        assert image.rxImage(source) == freia.TRANSMIT_ERROR
        assert f"1.{suffix}" in capfd.readouterr().err and (np.asarray(image) == 3).all()
