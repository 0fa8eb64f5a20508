"""Volumes from Python and from C, with their limits and their errors."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import run, tool
from oracles.hisui_twin import interpreted

import hisui
import vsoc

VOLUME = np.random.default_rng(0).integers(0, 200, (4, 6, 40), np.uint8)
NEXT_PLANE = "(volume)v > main > (volume)o { o = blank(v); (pixel)p@v { o[p] = p[0, 0, 1] + 1; } }"


def next_plane(volume):
    return np.concatenate([volume[1:], volume[-1:]]) + 1


@pytest.fixture(params=["cpu", pytest.param("opencl", marks=pytest.mark.slow)])
def main(request):
    if request.param == "opencl":
        request.getfixturevalue("device")
    return hisui.compile(NEXT_PLANE, target=request.param).main


def test_any_strides(main):
    views = [VOLUME[::-1], VOLUME[:, 1:4], VOLUME[::2, ::-2, 3:], VOLUME.T, VOLUME[:, :1, ::3]]
    for view in [*views, np.broadcast_to(VOLUME[0], VOLUME.shape), VOLUME[..., None]]:
        assert np.array_equal(main(view), next_plane(view).reshape(view.shape[:3]))
    assert np.array_equal(main(VOLUME > 99), np.where(next_plane(VOLUME) > 100, 255, 1))


def test_out_is_written_and_nothing_around_it(main):
    places = {(6, 6, 44): np.s_[1:5, :, :40], (6, 9, 80): np.s_[4:0:-1, 1:7, ::2]}
    for shape, place in places.items():
        room = np.zeros(shape, np.uint8)
        out = room[place]
        assert main(VOLUME, out=out) is out
        assert np.array_equal(out, next_plane(VOLUME)) and np.count_nonzero(room) == out.size
    own = VOLUME.copy()
    assert main(own, out=own) is own and np.array_equal(own, next_plane(VOLUME))
    with pytest.raises(vsoc.Error, match=r"shape \(4, 6, 40\), but out= has \(6, 4, 40\)"):
        main(VOLUME, out=np.zeros((6, 4, 40), np.uint8))
    with pytest.raises(vsoc.Error, match="is a 1-channel uint8 volume, but out= is"):
        main(VOLUME, out=np.zeros((24, 40), np.uint8))


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((5, 5), r"must be a volume: .* not of shape \(5, 5\)"),
        ((2, 2, 2, 5), "must be a volume"),
        ((1, 1, 1, 1, 1), "must be a volume"),
        ((1 << 15, (1 << 15) + 1, 1), "at most 1073741824 columns, and as many rows in all"),
        ((1, 1, (1 << 30) + 1), "at most 1073741824 columns"),
    ],
)
def test_arrays_that_are_no_volumes(shape, words):
    with pytest.raises(vsoc.Error, match=f"<hisui>:1:9: error: 'v' .*{words}"):
        hisui.compile(NEXT_PLANE).main(np.broadcast_to(np.uint8(0), shape))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("(pixel)p@v { n += a[p].V; }", r"'p' lies in a volume, so it is no position in an image"),
        ("(pixel)p@a { v[p] = 1; }", r"(?s)'p' lies in an image, .*\[p.x, p.y, z\]"),
        ("(box)b@tiles(v, 2, 2, 2) { a[b] = 1; }", "'b' lies in a volume"),
        ("n = v[1, 2].V;", "a volume needs three coordinates"),
        ("(pixel)p@v { n += p[1, 0].V; }", "a volume needs three coordinates"),
        ("(pixel)p@a { n += p[1, 0, 0].V; }", "this needs two coordinates"),
        ("(pixel)p@a { n += p.z; }", r"only a volume's pixel has \.z"),
        ("(pixel)p@v { n += p.dz; }", r"only a window's pixel has \.dz"),
        ("n = a.depth;", "an image has no member 'depth'"),
        ("(pixel)p@v { (pixel)q@around(p, 1, 1) { n += 1; } }", r"around\(p, rx, ry, rz\)"),
        ("(pixel)p@scan(a, forward) { n += 1; }", "an image has no z"),
        ("(box)b@tiles(v, 2, 2) { n += 1; }", r"write tiles\(v, w, h, d\)"),
        ("(box)b = region(v, 0, 0, 1, 1);", r"write region\(v, x, y, z, w, h, d\)"),
        ("n = (int)sample(a, 1, 1, 1).V;", "for 3 axes, but an image has 2"),
        ("a = v;", "'a' is an image, but this is a volume"),
        ("(image)b = v;", r"\(image\) is declared here, but this is a volume"),
        ("(volume)w = a;", r"\(volume\) is declared here, but this is an image"),
        ("v[0, 0, 4] = 1;", "the write at z = 4 is outside 'v', whose depth is 4"),
        ("v[0, 6, 0] = 1;", "the write at y = 6 is outside 'v', whose height is "),
        ("w = blank(1, 1 << 16, 1 << 15, 1, uint8);", "at most 1073741824 rows in all its planes"),
    ],
)
def test_mistakes_have_a_line_and_advice(body, words):
    source = f"(volume)v, (image)a > main > v, a, (long)n {{ n = 0;\n{body} }}"
    with pytest.raises(vsoc.Error, match=words) as caught:
        interpreted(hisui.compile(source).main, VOLUME, VOLUME[0])
    assert "<hisui>:2:" in str(caught.value)


def test_a_frame_block_of_the_other_kind():
    source = """(stream)st > main > (stream)made, (long)n {
      (image)f@st { emit(made, blank(3, 3, 3, 1, uint8)); }
      (image)g@made { n += g.width; }
    }"""
    with pytest.raises(
        vsoc.Error, match=r"3:.*'g' is declared as \(image\), but its stream has vol"
    ):
        hisui.compile(source).main.explain([VOLUME[0]])


def test_the_new_words_are_still_names():
    source = """(int)volume > main > (int)depth {
      forward = (volume) - 1; backward = (volume) * 2; depth = forward + backward;
    }"""
    assert interpreted(hisui.compile(source).main, 5) == [14]


def test_offsets_past_two_to_the_31():
    volume = np.zeros((2100, 1024, 1024), np.uint8)  # only the pages that are touched exist
    volume[-1, -1, -2], volume[-2, 1000, 500] = 5, 7
    source = """(volume)v > main > (long)sum, (int)last {
      (pixel)p@region(v, 0, 990, v.depth - 1, v.width, 99, 1) { sum += p.V + 100 * p[1, 0, -1].V; }
      last = v[v.width - 2, 9999, 9999].V;
    }"""
    assert tuple(hisui.compile(source).main(volume)) == (705, 5)


USER = r"""
#include <stdio.h>
#include "next.h"
int main(void) {
  unsigned char in[3][2][5] = {{{0}}}, ours[3][2][4];
  hisui_volume v = {in, 5, 4, 2, 3}, made = {0}, given = {ours, 0, 4, 2, 3}, turned = {ours, 0, 4, 3, 2};
  in[2][1][3] = 40;
  if (next_main(&v, &made) || next_main(&v, &given)) return 1;
  printf("%d %d %d %d %d\n", made.width, made.height, made.depth,
         ((unsigned char*)made.data)[3 * made.stride + 3], ours[1][1][3]);
  next_free_volume(&made);
  if (next_main(&v, &turned)) puts(next_last_error());
  v.depth = 1 << 30;
  if (next_main(&v, &made)) puts(next_last_error());
}
"""


def test_a_c_program_passes_volumes(tmp_path):
    (tmp_path / "next.hsi").write_text(NEXT_PLANE)
    (tmp_path / "user.c").write_text(USER)
    build = [sys.executable, "-m", "hisui", "build", "next.hsi", "-t", "uint8"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    flags = ["-std=c99", "-Wall", "-Werror", "-L.", "-lnext", "-Wl,-rpath,$ORIGIN"]
    run(tool("cc"), "user.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out").splitlines() == [
        "4 2 3 41 41",
        "o must have the size 4x2x3",
        "v has an impossible size",
    ]
