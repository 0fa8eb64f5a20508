"""What runs where, what moves, and what users are told."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from helpers import ROOT, run
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from vsoc import Error
from vsoc.support.images import read_image, write_image

COMMAND = Path(sys.executable).with_name("hisui")
GREY = np.random.default_rng(0).integers(0, 256, (23, 70), np.uint8)
SHIFT = "(image)a > main > a, (image)same { (pixel)p@a { p = p[1, 1]; } same = a; }"
BOTH_KINDS = pytest.mark.parametrize("device", ["own", "gpu"], indirect=True)
MAINLY_A_GPU = pytest.mark.parametrize(
    "device", ["gpu", pytest.param("own", marks=pytest.mark.slow)], indirect=True
)


def on_device(source):
    return hisui.compile(source, target="opencl").main


def moved(device, action):
    before = device.uploaded, device.downloaded
    result = action()
    return result, (device.uploaded - before[0], device.downloaded - before[1])


@BOTH_KINDS
def test_arguments_and_places(device):
    main, wanted = on_device(SHIFT), np.pad(GREY[1:, 1:], (0, 1), "edge")
    odd = np.frombuffer(b"x" + GREY.tobytes(), np.uint8, offset=1).reshape(GREY.shape)
    for source in (GREY, np.asfortranarray(GREY), odd):
        first, second = main(source)
        assert np.array_equal([first, second], [wanted] * 2) and not np.shares_memory(first, second)
    own = GREY.copy()
    for place in (np.zeros_like(GREY), np.zeros((23, 140), np.uint8)[:, ::2], own):
        first, second = main(own, out=place)
        assert first is place and np.array_equal([first, second], [wanted] * 2)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(each[0], wanted) for each in pool.map(main, [GREY] * 30))


@MAINLY_A_GPU
def test_images_stay_between_stages_and_around_the_host_s_work(device):
    main = on_device("""(image)a, (int)n > main > a, (long)c {
      a.border = wrap; (int)k@range(n) { (pixel)p@a { p = p[1, 0] + k; } }
      bins = zeros(4, int);
      (pixel)p@a { bins[p.V & 3] += 1; }
      (int)v@bins { c = c / 2 + v; }
      (pixel)p@a { p = p + c % 5; }
    }""")
    found, traffic = moved(device, lambda: main(GREY, 40))
    assert_same_bits(found, interpreted(main, GREY, 40))
    assert traffic == (GREY.size, GREY.size + 16)
    told = main.explain(GREY, 40)
    assert "line 5: on the host, because the update of 'c' has no exact parallel form" in told
    assert "line 4: reduction on the device" in told


@MAINLY_A_GPU
def test_images_stay_between_frames(device):
    source = """(stream)st > main > st, (image)mean {
      mean = blank(st[0], 1, float);
      (image)f@st { old = f[-2]; (pixel)p@f { mean[p] = (mean[p] + old[p]) / 2; p = p - mean[p]; } }
      (image)f@st { (pixel)p@f { p = p[0, 1]; } }
    }"""
    frames = [np.roll(GREY, k) for k in range(9)]
    stream, wanted = on_device(source)(iter(frames)), hisui.compile(source).main(frames)
    found, traffic = moved(device, lambda: list(stream))
    assert all(type(each) is np.ndarray for each in found)
    assert np.array_equal(found, list(wanted)) and np.array_equal(stream.result, wanted.result)
    assert traffic == (9 * GREY.size, (9 + 4) * GREY.size)


def test_a_loop_with_work_for_both_sides(device):
    main = on_device("""(image)a > main > a, (long)s, (array)trail {
      (int)k@range(9) {
        (pixel)p@a { p = p[1, 0] / 2 + k; }
        s = 0; (pixel)p@a { s = s / 2 + p.V; }
        if (s < 40) break;
        a[0, 0] = s; emit(trail, k, s);
      }
    }""")
    assert_same_bits(main(GREY), interpreted(main, GREY))


def test_arrays_of_a_unit_s_own(device):
    main = on_device("""(image)a, (array)weights > main > a {
      (pixel)p@a {
        bins = zeros(8, int); M_PI = 0;
        (pixel)q@around(p, 1) { bins[q.V >> 5] += 1; }
        (int)w@weights { M_PI += w * bins[w & 7]; }
        p = M_PI;
      }
    }""")
    weights = np.array([3, 14, 1], np.int32)
    assert_same_bits(main(GREY, weights), interpreted(main, GREY, weights))
    assert "on the host," not in main.explain(GREY, weights)


def test_a_failed_check_is_the_first_in_order(device):
    main = on_device("""(image)a, (array)table > main > a {
      (pixel)p@a { p = table[p.V]; }
    }""")
    table = np.arange(256)[::-1]
    assert np.array_equal(main(GREY, table), 255 - GREY)
    first = GREY[GREY >= 200][0]
    with pytest.raises(Error, match=f"2:.*index {first} is out of range for 'table'"):
        main(GREY, table[:200])


def test_a_very_long_loop_is_left_to_the_host(device):
    main = on_device("""(image)a, (int)n > main > a {
      (pixel)p@a { k = 0; while (k < n) { k += 1 + k % 2; } p = k % 251; }
    }""")
    assert main(GREY[:1, :2], 10).tolist() == [[11, 11]]
    assert main(GREY[:1, :2], 10**8).tolist() == [[(10**8 + 1) % 251] * 2]


@pytest.mark.parametrize(
    ("features", "statement", "reason"),
    [
        ({"has_doubles": False}, "f[p] = (double)p.V / 7;", "doubles"),
        ({"has_doubles": False, "divides_exactly": False}, "f[p] = p / 7.0;", "correctly rounded"),
        ({"keeps_subnormals": False}, "f[p] = p * 1e-42;", "subnormal floats"),
        ({"has_long_atomics": False}, "bins[p.V & 1] += 1;", "64-bit atomics"),
    ],
)
def test_what_a_device_lacks_runs_on_the_host(lacking, features, statement, reason):
    lacking(**features)
    main = on_device(
        "(image)a > main > (image)f, (array)bins { f = blank(a, 1, float); bins = zeros(2, long);"
        f"(pixel)p@a {{ {statement} }} }}"
    )
    assert f"line 1: on the host, because the device lacks {reason}" in main.explain(GREY)
    with pytest.warns(RuntimeWarning, match=f"the device lacks {reason}"):
        assert_same_bits(main(GREY), interpreted(main, GREY))


def test_doubles_stand_in_for_exact_division(lacking):
    lacking(divides_exactly=False)
    main, reals = on_device("(image)a > main > a { (pixel)p@a { p = sqrt(p) / 7; } }"), GREY / 3
    assert "division and sqrt: it is done in doubles" in main.explain(reals)
    assert np.array_equal(main(np.float32(reals)), np.sqrt(np.float32(reals)) / np.float32(7))


def test_an_image_too_large_for_the_device(device):
    side = int(device.largest_buffer**0.5) + 1
    with pytest.raises(Error, match=rf"'a' \({side}x{side}\) is too large for .* at most"):
        on_device(SHIFT)(np.broadcast_to(np.uint8(1), (side, side)))
    grow = on_device(
        "(int)n > main > (image)b { b = blank(n, n, 1, uint8); (pixel)p@b { p = 1; } }"
    )
    with pytest.raises(Error, match=r"'b' .* is too large"):
        grow(side)
    assert grow(2).tolist() == [[1, 1], [1, 1]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork(device):
    main = on_device(SHIFT)
    main(GREY)
    if (child := os.fork()) == 0:
        try:
            main(GREY)
        except Error as error:
            os._exit(7 if "'spawn'" in str(error) else 1)
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_the_commands(device, tmp_path):
    program = ROOT / "examples" / "hisui" / "sobel.hsi"
    write_image(tmp_path / "in.png", GREY)
    options = ("--target", "opencl", "--entry", "Sobel", program)
    run(COMMAND, "run", *options, "in.png", "-o", "out.png", cwd=tmp_path)
    assert np.array_equal(read_image(tmp_path / "out.png").pixels, hisui.load(program).Sobel(GREY))
    assert device.build(run(COMMAND, "emit", *options), ["kernel1"])


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("OCL_ICD_VENDORS", "no OpenCL device was found"),
        pytest.param("PYOPENCL_CTX", "names no OpenCL device", marks=pytest.mark.slow),
    ],
)
def test_without_a_device(device, tmp_path, variable, message):
    (tmp_path / "a.hsi").write_text("(int)n > main > (long)c { (int)i@range(n) { c += i; } }")
    environment = os.environ | {variable: str(tmp_path)}
    arguments = ("--target", "opencl", tmp_path / "a.hsi", "5")
    done = subprocess.run([COMMAND, "run", *arguments], env=environment, capture_output=True)
    assert done.returncode == 1 and message.encode() in done.stderr
    assert b"Traceback" not in done.stderr
    assert message in run(COMMAND, "explain", *arguments, env=environment)


def test_dask_chunks_on_the_device(device):
    source = """(image)a > main > a, (int)top {
      (pixel)p@a { top = max(top, p.V / 2); }
      (pixel)p@a { p = p[1, -1] - top + p.x; }
    }"""
    found = dask.compute(*on_device(source)(da.from_array(GREY, (9, 30))), scheduler="threads")
    assert_same_bits(found, interpreted(hisui.compile(source).main, GREY))
