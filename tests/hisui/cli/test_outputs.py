"""What the `hisui` command writes: where, in which format, and never over an input."""

import hashlib
import io
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hisui.cli.commands import main
from vsoc.support import cache
from vsoc.support.images import read_image, write_image

PROGRAM = """import "part.hsi";
(image)a, (int)k > main > a, (long)n { (pixel)p@a { n += p.V; p += k; } }
(image)a > Twice > a, (image)b { b = a; }
(image)a > Real > (image)b { b = blank(a, 1, float32); (pixel)p@a { b[p] = p.V * 0.5; } }
(image)a, (image)b > Distance > (long)d { (pixel)p@a { d += abs(p.V - b[p].V); } }
(stream)s, (stream)t > Beside > (long)d {
  (image)f@s { g = t[f]; (pixel)p@f { d += abs(p.V - g[p].V); } }
}
(stream)s > First > (image)a { a = s[0]; }
"""
PART = "(int)top = 255;"
PIXELS = np.random.default_rng(0).integers(0, 200, (16, 16), np.uint8)


@pytest.fixture
def hisui(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.chdir(tmp_path)
    Path("p.hsi").write_text(PROGRAM)
    Path("part.hsi").write_text(PART)
    Path("in").mkdir()
    write_image("in/a.png", PIXELS)

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", ["hisui", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capfdbinary.readouterr()
        assert end.value.code == status, err
        return out, err.decode()

    return call


@contextmanager
def pipe_of(content):
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    yield f"/dev/fd/{reader}"
    os.close(reader)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run p.hsi in/a.png 1 -o ./in/a.png", "would overwrite 'in/a.png'"),
        ("run p.hsi in --entry First -o in/a.png", "would overwrite 'in/a.png'"),
        ("run p.hsi in 1 -o links/{}.png", "would overwrite 'p.hsi'"),
        ("emit p.hsi -o part.hsi", "part.hsi', which is an input"),
        ("build p.hsi -o links", "'links/p.h' would overwrite 'p.hsi'"),
        ("run p.hsi in/a.png --entry Twice -o o.png -o ./o.png", "would both be 'o.png'"),
        ("run p.hsi in/a.png --entry Twice -o o.png -o o.ppm", ".ppm does not hold"),
    ],
)
def test_a_refused_command_changes_no_file(hisui, line, words):
    def files():
        return {each: each.read_bytes() for each in Path().rglob("*.*")}

    Path("links").mkdir()
    Path("links/a.png").hardlink_to("p.hsi")
    Path("links/p.h").symlink_to("../p.hsi")
    before = files()
    assert words in hisui(line, status=1)[1] and files() == before


def test_an_image_goes_from_a_pipe_to_the_standard_output_alone(hisui):
    with pipe_of(Path("in/a.png").read_bytes()) as pipe:
        out, err = hisui(f"run p.hsi {pipe} 1 -o /dev/stdout")
    assert np.array_equal(Image.open(io.BytesIO(out)), PIXELS + 1) and out[-8:-4] == b"IEND"
    assert err == f"n = {PIXELS.sum()}\n"


def test_results_in_a_folder_are_exact(hisui):
    for name in ("in/a.jpg", "in/b.jpg"):
        write_image(name, PIXELS)
    hisui("run p.hsi in 1 -o out")
    sources = {"a.png": "a.png", "a.jpg.png": "a.jpg", "b.png": "b.jpg"}
    assert {each.name for each in Path("out").iterdir()} == set(sources)
    for result, source in sources.items():
        wanted = read_image(f"in/{source}").pixels + 1
        assert np.array_equal(read_image(f"out/{result}").pixels, wanted)


def test_a_result_that_the_input_s_format_cannot_hold_takes_another(hisui):
    hisui("run p.hsi in --entry Real -o out")
    assert np.array_equal(read_image("out/a.tif").pixels, PIXELS / 2)
    assert "1 of 1 were already done" in hisui("run p.hsi in --entry Real -o out --resume")[1]
    Path("out/a.tif").unlink()
    Path("out/a.tif").symlink_to("../in/a.png")
    assert "would overwrite 'in/a.png'" in hisui("run p.hsi in --entry Real -o out", status=1)[1]


@pytest.mark.parametrize(
    ("arguments", "maximum", "value"),
    [
        ("deep/a.pgm 23 -o a.pgm", 1023, 1023),
        ("deep/a.pgm 24 -o a.pgm", 65535, 1024),
        ("deep 23 -o .", 1023, 1023),
        ("deep --entry First -o a.pgm", 1023, 1000),
    ],
)
def test_a_pgm_keeps_its_maximum_while_the_values_fit(hisui, arguments, maximum, value):
    Path("deep").mkdir()
    Path("deep/a.pgm").write_text("P2 1 1 1023 1000\n")
    hisui(f"run p.hsi {arguments}")
    assert Path("a.pgm").read_bytes() == b"P5\n1 1\n%d\n" % maximum + value.to_bytes(2)


def test_folders_whose_names_match_in_part_are_not_paired(hisui):
    for folder, numbers in ("A", (1, 2, 3)), ("B", (1, 3, 4)):
        Path(folder).mkdir()
        for number in numbers:
            write_image(f"{folder}/{number}.png", PIXELS)
    assert "no partner for 'A/2.png', 'B/4.png'" in hisui("run p.hsi A B --entry Distance", 1)[1]
    assert "A/2.png', '" in hisui("run p.hsi A B --entry Beside", 1)[1]
    write_image("B/2.png", PIXELS)
    assert hisui("run p.hsi A B --entry Beside")[0] == b"d = 0\n"


def test_resuming_sees_an_input_that_has_kept_its_size_and_time(hisui):
    write_image("in/b.pgm", PIXELS)
    hisui("run p.hsi in 1 -o out")
    status = Path("in/b.pgm").stat()
    write_image("in/b.pgm", PIXELS[::-1])
    os.utime("in/b.pgm", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "1 of 2 were already done" in hisui("run p.hsi in 1 -o out --resume")[1]
    assert np.array_equal(read_image("out/b.pgm").pixels, PIXELS[::-1] + 1)


def test_journals_count_towards_the_cache_s_limit(hisui, monkeypatch):
    monkeypatch.setenv("VSOC_CACHE", str(folder := Path("cache").absolute()))
    hisui("run p.hsi in 1 -o out")
    (journal,) = folder.glob("*.jsonl")
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    cache.store(cache.key_of(), b"")
    assert not journal.exists()


@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "is_trusted"),
    [(0o1777, 0o644, True), (0o1777, 0o666, False), (0o777, 0o644, False), (0o755, 0o666, False)],
)
def test_no_journal_is_trusted_that_others_can_change(
    hisui, monkeypatch, folder_mode, file_mode, is_trusted
):
    monkeypatch.setenv("VSOC_CACHE", str(shared := Path("shared").absolute()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("own").absolute()))
    hisui("run p.hsi in 1 -o out")
    (journal,) = shared.glob("*.jsonl")
    journal = journal.rename(shared / cache.name_of(journal))  # as the first release named it
    journal.chmod(file_mode), shared.chmod(folder_mode)
    assert ("already done" in hisui("run p.hsi in 1 -o out --resume")[1]) == is_trusted


def test_a_journal_of_version_1_still_resumes(hisui):
    """A journal holds absolute paths, so this one is written here, as the first release did."""

    def key(*parts):
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]

    def state(name):
        return [
            str(Path(name).absolute()),
            Path(name).stat().st_size,
            Path(name).stat().st_mtime_ns,
        ]

    Path("out").mkdir()
    write_image("in/b.jpg", PIXELS), write_image("out/b.jpg", PIXELS)
    write_image("out/a.png", PIXELS + 1)
    imports = {str(Path("part.hsi").resolve()): key(PART)}
    name = key(1, PROGRAM, imports, "main", {1: "1"}, [None], ["out"])
    lines = [
        [key([state(f"in/{each}")]), [state(f"out/{each}")], ["n = remembered"]]
        for each in ("a.png", "b.jpg")
    ]
    (cache.folders()[0] / f"{name}.jsonl").write_text("".join(f"\n{json.dumps(a)}" for a in lines))
    out, err = hisui("run p.hsi in 1 -o out --resume")
    assert out.startswith(b"in/a.png: n = remembered\n") and "1 of 2 were already done" in err
    assert Path("out/b.png").exists()  # the lossy result does not count
