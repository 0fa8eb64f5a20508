"""Volumes give what SciPy and NumPy give, in the interpreter and on each target."""

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted
from scipy import ndimage

import hisui

RNG = np.random.default_rng(0)
VOLUME = RNG.integers(0, 256, (5, 4, 37), np.uint8)
MODES = {"clamp": "nearest", "mirror": "mirror", "wrap": "wrap", "9": "constant"}
SLOW = pytest.mark.slow


@pytest.fixture(params=["cpu", pytest.param("opencl", marks=SLOW)])
def run(request):
    """Return a function's results, after comparing the target's with the interpreter's."""
    if request.param == "opencl":
        request.getfixturevalue("device")

    def both(source, *arguments):
        main = hisui.compile(source, target=request.param).main
        found = main(*arguments)
        assert_same_bits(found, interpreted(main, *arguments))
        return found

    return both


def test_a_window_meets_each_border(run):
    steps = "".join(
        f"""v.border = {border}; out{k} = blank(v, 1, int32);
        (pixel)p@v {{
          (pixel)q@around(p, 1, 0, 2) {{ out{k}[p] += (q.dx + 2) * (q.dz + 5) * q; }}
          out{k}[p] += p[0, -6, 7];
        }}"""
        for k, border in enumerate(MODES)
    )
    outputs = ", ".join(f"(volume)out{k}" for k in range(4))
    weights = np.outer([3, 4, 5, 6, 7], [1, 2, 3])[:, None, :]
    for found, mode in zip(
        run(f"(volume)v > main > {outputs} {{ {steps} }}", VOLUME), MODES.values(), strict=True
    ):
        near = ndimage.correlate(VOLUME.astype(int), weights, mode=mode, cval=9)
        padding = {"constant_values": 9} if mode == "constant" else {}
        style = {"nearest": "edge", "mirror": "reflect"}.get(mode, mode)
        far = np.pad(VOLUME, ((0, 7), (6, 0), (0, 0)), style, **padding)[7:, :-6]
        assert np.array_equal(found, near + far), mode


def test_an_opening_of_a_colour_volume(run):
    source = """
      (volume)v > Erode > (volume)o {
        o = blank(v);
        (pixel)p@v { m = p + 0; (pixel)q@around(p, 1) { m = min(m, q); } o[p] = m; }
      }
      (volume)v > Invert > v { (pixel)p@v { p = 255 - p; } }
      (volume)v > main > (volume)o { v > Erode > Invert > Erode > Invert > o; }"""
    colour = RNG.integers(0, 256, (4, 5, 20, 3), np.uint8)
    wanted = ndimage.grey_opening(colour, (3, 3, 3, 1), mode="nearest")
    assert np.array_equal(run(source, colour), wanted)


def test_a_pipeline_that_ends_in_a_region(run):
    source = """(volume)v > main > (volume)o {
      o = blank(v);
      (pixel)p@v { p = max(p[0, 0, -1], p[1, 1, 0]); }
      v.border = 0;
      (pixel)p@region(v, 1, 1, 2, 99, 2, 99) { o[p] = p[0, -1, 1]; }
    }"""
    padded = np.pad(VOLUME, 1, "edge")
    first, wanted = np.maximum(padded[:-2, 1:-1, 1:-1], padded[1:-1, 2:, 2:]), 0 * VOLUME
    wanted[2:-1, 1:3, 1:] = first[3:, :2, 1:]
    assert np.array_equal(run(source, VOLUME), wanted)


def test_scans_in_all_six_directions(run):
    steps = {"right": "-1, 0, 0", "down": "0, -1, 0", "forward": "0, 0, -1"}
    steps |= {"left": "1, 0, 0", "up": "0, 1, 0", "backward": "0, 0, 1"}
    scans = "".join(f"(pixel)p@scan(v, {way}) {{ p += p[{at}]; }}" for way, at in steps.items())
    wanted = VOLUME.astype(np.int64).cumsum(2).cumsum(1).cumsum(0)
    wanted = np.flip(np.flip(wanted).cumsum(2).cumsum(1).cumsum(0))
    found = run(f"(volume)v > main > v {{ v.border = 0; {scans} }}", VOLUME.astype(np.int64))
    assert np.array_equal(found, wanted)


def test_tiles_and_regions(run):
    source = """(volume)v > main > (volume)small, (volume)part, (long)sum {
      small = blank((v.width + 7) / 8, (v.height + 2) / 3, (v.depth + 1) / 2, 1, int32);
      (box)b@tiles(v, 8, 3, 2) { s = 0; (pixel)p@b { s += p.V; } small[b] = s; }
      (box)r = region(v, 30, -1, 2, 100, 3, 2);
      part = blank(r);
      (pixel)p@part { p = v[p.x + r.x, p.y + r.y, p.z + r.z]; }
      (pixel)p@r { sum += p.V; }
    }"""
    small, part, total = run(source, VOLUME)
    padded = np.pad(VOLUME, ((0, 1), (0, 2), (0, 3)))
    assert np.array_equal(small, padded.reshape(3, 2, 2, 3, 5, 8).sum((1, 3, 5)))
    assert np.array_equal(part, VOLUME[2:4, :2, 30:]) and total == part.sum()


def test_recurrences_go_plane_by_plane(run):
    source = """(volume)v > main > (array)bright, (array)backward, (long)first, (float)sum {
      best = -1;
      (pixel)p@v {
        if (p.V > 250) emit(bright, p.z, p.y, p.x);
        if (p.V > best) { best = p.V; first = (p.z * v.height + p.y) * v.width + p.x; }
        sum += p.V * 0.1;
      }
      (pixel)p@scan(v, backward) { if (p.V > 250) emit(backward, p.z, p.y, p.x); }
    }"""
    volume = RNG.integers(0, 256, (7, 5, 37), np.uint8)
    bright, backward, first, total = run(source, volume)
    assert np.array_equal(bright, np.argwhere(volume > 250)) and first == volume.argmax()
    assert backward.tolist() == sorted(bright.tolist(), key=lambda each: -each[0])

    def tree(terms):
        lanes = np.zeros(16, np.float32)
        for index, term in enumerate(terms):
            lanes[index % 16] += term
        while len(lanes) > 1:
            lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
        return lanes[0]

    rows = (volume.astype(np.float32) * np.float32(0.1)).reshape(35, 37)
    assert total == tree(map(tree, rows))


def test_images_and_volumes_mix(run):
    source = """(volume)v, (int)k > main > (image)top, (image)side, (volume)under, (image)cut {
      top = blank(v.width, v.height, 1, v.type);
      (pixel)p@top { (int)z@range(v.depth) { p = max(p, v[p.x, p.y, z]); } }
      side = blank(v.width, v.depth, 1, v.type);
      (pixel)p@side { p = v[p.x, k, p.y]; }
      under = blank(v);
      (pixel)p@v { under[p] = top[p.x, p.y] - p; }
      cut = blank(top, 1, float32);
      (pixel)p@cut { p = sample(v, p.x * 0.75, p.y + 0.5, p.x * 0.125 - 0.25); }
    }"""
    top, side, under, cut = run(source, VOLUME, 2)
    assert np.array_equal(top, VOLUME.max(0)) and np.array_equal(side, VOLUME[:, 2])
    assert np.array_equal(under, top - VOLUME)
    y, x = np.mgrid[:4, :37]
    places = x * 0.125 - 0.25, y + 0.5, x * 0.75
    wanted = ndimage.map_coordinates(VOLUME.astype(float), places, order=1, mode="nearest")
    assert np.array_equal(cut, wanted)  # every weight is a short binary fraction


@pytest.mark.parametrize("shape", [(0, 3, 4), (3, 0, 4), (3, 4, 0), (0, 0, 0), (1, 1, 1)])
def test_empty_and_one_voxel_volumes(run, shape):
    source = """(volume)v > main > (volume)o, (int)depth, (int)corner, (int)outside {
      v.border = mirror;
      o = blank(v);
      (pixel)p@v { o[p] = p[1, -1, 1] + 1; }
      depth = v.depth; corner = v[-1, 5, 2].V;
      v.border = 3;
      outside = v[0, 0, 1].V;
    }"""
    volume = np.full(shape, 7, np.uint8)
    found, *numbers = run(source, volume)
    assert found.shape == shape and (found == 8).all()
    assert numbers == [shape[0], 7 if volume.size else 0, 3]


def test_a_volume_changes_its_shape_in_a_loop(run):
    source = """(volume)v, (int)n > main > v {
      (int)k@range(n) {
        turned = blank(v.height, v.depth, v.width, 1, v.type);
        (pixel)p@turned { p = v[p.z, p.x, p.y]; }
        v = turned;
      }
      if (n > 1) { v[0, 1, 2] = 99; }
    }"""
    wanted = VOLUME.transpose(2, 0, 1).transpose(2, 0, 1).copy()
    wanted[2, 1, 0] = 99
    assert np.array_equal(run(source, VOLUME, 2), wanted)


@pytest.mark.parametrize("target", ["cpu", pytest.param("opencl", marks=SLOW)])
def test_streams_of_volumes(target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    source = """(stream)st, (stream)masks > main > (stream)changes, (stream)fronts, (volume)most {
      most = st[0];
      (volume)f@st {
        before = f[-1]; mask = masks[f];
        (pixel)p@f { most[p] = max(most[p], p); p = abs(p - before[p]) & mask[p.x, p.y]; }
        front = blank(f.width, f.height, 1, f.type);
        (pixel)p@front { p = f[p.x, p.y, 0]; }
        emit(fronts, front);
        emit(changes, f);
      }
    }"""
    main = hisui.compile(source, target=target).main
    volumes = RNG.integers(0, 256, (3, 2, 5, 3), np.uint8)  # each could pass for a colour image
    masks = RNG.integers(0, 256, (3, 5, 3), np.uint8)
    result = main(iter(volumes), masks)
    changes, fronts = zip(*result, strict=True)
    wanted = abs(np.diff(volumes.astype(int), axis=0, prepend=volumes[:1])) & masks[:, None]
    assert np.array_equal(changes, wanted) and np.array_equal(fronts, wanted[:, 0])
    assert np.array_equal(result.result, volumes.max(0))
    assert "line 5" in main.explain(volumes, masks)
