"""Images that a program makes may have up to 256 channels."""

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted
from scipy import ndimage

import hisui
import vsoc

SOURCE = """
(image)left, (image)right > Costs > (image)cost {
  cost = blank(left, N, uint8);
  (pixel)p@left { (int)d@range(N) { cost[p].C[d] = abs(p.V - right[p.x - d, p.y].V); } }
}
(image)left, (image)right > Stereo > (image)best {
  cost = Costs(left, right);
  sums = blank(left, N, uint16);
  (pixel)p@cost { s = 0 * p;  (pixel)q@around(p, 1) { s += q; }  sums[p] = s; }
  best = blank(left);
  (pixel)p@sums {
    least = 99999;
    (int)d@range(p.channels) { if (p.C[d] < least) { least = p.C[d];  best[p] = d; } }
  }
}
(image)a, (int)n > Ranks > (image)counts, (image)same, (pixel)total {
  counts = blank(a, N, int16);
  (pixel)p@a { (pixel)q@around(p, 1) { counts[p].C[q.V % n] += 1; } }
  counts[0, 0].C[n - 1] = 99;
  same = blank(a);
  total = 0 * counts[0, 0];
  (pixel)p@a { same[p] = counts[p.x + 1, p.y].C[p.V % n];  total += counts[p]; }
}
(image)a > Early > (image)b {
  b = blank(a, N, float16);
  (pixel)p@a {
    (int)i@range(N / 2) {
      if (i > p.V) break;
      (int)k@range(2) { at = 2 * i + k;  b[p].C[at] = at + 0.5; }
    }
  }
}
"""
LEFT, RIGHT = np.random.default_rng(0).integers(0, 256, (2, 7, 75), np.uint8)


def program_for(channels, **options):
    return hisui.compile(f"(int)N = {channels};{SOURCE}", **options)


def costs_by_numpy(channels):
    columns = (np.arange(LEFT.shape[1])[:, None] - np.arange(channels)).clip(0)
    return abs(LEFT[..., None].astype(int) - RIGHT[:, columns])


@pytest.mark.parametrize(
    ("channels", "target"),
    [
        (5, "cpu"),
        (24, "cpu"),
        pytest.param(12, "opencl", marks=pytest.mark.slow),
        pytest.param(256, "cpu", marks=pytest.mark.slow),
    ],
)
def test_a_cost_volume(channels, target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    sums = ndimage.correlate(costs_by_numpy(channels), np.ones((3, 3, 1), int), mode="nearest")
    found = program_for(channels, target=target).Stereo(LEFT, RIGHT)
    assert np.array_equal(found, sums.argmin(axis=2))


def test_an_output_may_have_many_channels():
    out = np.empty((*LEFT.shape, 7), np.uint8)
    assert program_for(7).Costs(LEFT, RIGHT, out=out) is out
    assert np.array_equal(out, costs_by_numpy(7))


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_an_index_that_depends_on_the_pixels(target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    bins = LEFT % 11
    counts = ndimage.correlate(np.eye(13, dtype=np.int16)[bins], np.ones((3, 3, 1)), mode="nearest")
    counts[0, 0, 10] = 99
    beside = np.pad(counts, ((0, 0), (0, 1), (0, 0)), "edge")[:, 1:]
    same = np.take_along_axis(beside, bins[..., None], 2)[..., 0]
    found = program_for(13, target=target).Ranks(LEFT, 11)
    assert all(map(np.array_equal, found, (counts, same, counts.sum((0, 1)))))


def test_nested_loops_with_a_break_are_unrolled():
    early, image = program_for(10).Early, LEFT % 7
    wanted = np.where(np.arange(10) // 2 <= image[..., None], np.arange(10) + 0.5, 0)
    assert_same_bits(early(image), [wanted.astype(np.float16)])
    assert_same_bits(early(image[:2, :5]), interpreted(early, image[:2, :5]))
    assert "searches" not in early.explain(image)


def test_blocks_that_treat_all_channels_alike_run_in_vectors():
    text = program_for(20, isa="_generic32").Stereo.explain(LEFT, RIGHT)
    assert "the channels do the same" in text and "searches" not in text


def test_mistakes():
    with pytest.raises(vsoc.Error, match="a constant number of channels, 1 to 256"):
        program_for(257).Costs(LEFT, RIGHT)
    with pytest.raises(
        vsoc.Error, match=r"(?s):\d+:\d+: error: there is no channel 13: this has 13"
    ):
        program_for(13).Ranks(np.full((2, 2), 13, np.uint8), 14)
    with pytest.raises(vsoc.Error, match=r"(?s)no channel \.R: this has 9 channel.*\.C\[i\]"):
        hisui.compile("(image)a > F > (int)n { n = blank(a, 9, uint8)[0, 0].R; }").F(LEFT)
