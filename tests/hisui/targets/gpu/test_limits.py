"""A GPU's limits and faults, which the tests lend to whatever device there is."""

import re

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
import smil2freia
from hisui.schedule.gpu.profile import Contraction
from hisui.targets.gpu.runtime import device as devices
from hisui.targets.gpu.runtime.contraction import contraction_of
from smil2freia import smil
from vsoc import Error

pytestmark = pytest.mark.parametrize("device", ["gpu"], indirect=True)
GREY = np.random.default_rng(0).integers(0, 256, (23, 70), np.uint8)


def on_device(source):
    return hisui.compile(source, target="opencl").main


def spy(monkeypatch, owner, name):
    """The arguments of each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def table(name, values):
    return f"(array){name} = {{{', '.join(map(str, values))}}};"


def test_kernels_share_one_copy_of_a_table(device, monkeypatch):
    stage = "(pixel)p@a { p = t[p[1, 0].V * 4 + 3]; }"
    main = on_device(
        table("t", np.arange(1024) / 4 % 251)
        + f"(image)a > main > a {{ a.border = wrap; {stage} {stage} {stage} }}"
    )
    built = spy(monkeypatch, device, "build")
    assert_same_bits(main(GREY), interpreted(main, GREY))
    ((source, names),) = built
    assert len(names) > 1 and len(re.findall("^constant ", source, re.MULTILINE)) == 1


@pytest.mark.parametrize("limits", [{"constant_count": 1}, {"constant_bytes": 64}])
def test_tables_beyond_constant_memory_are_global(device, lacking, monkeypatch, limits):
    lacking(**limits)
    main = on_device(
        table("small", [3, 1, 4])
        + table("odd", range(7, 262))
        + table("reals", np.arange(256) / 7)
        + "(array)grid = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}, {13, 14, 15, 16, 17, 18}};"
        + """(image)a > main > (image)f, (long)total {
          f = blank(a, 1, float);
          (pixel)p@a {
            total += small[p.V % 3] + odd[p.V % 255];
            f[p] = reals[p.V] + grid[p.y % 3, p.x % 6];
          }
        }"""
    )
    built = spy(monkeypatch, device, "build")
    assert_same_bits(main(GREY), interpreted(main, GREY))
    assert len(re.findall("^constant ", built[0][0], re.MULTILINE)) == 1
    assert "in global memory" in main.explain(GREY)


WINDOWS = """(image)a > main > a, (long)total, (array)bins, (float)mean {
  bins = zeros(256, int);
  (pixel)p@a { p = max(p[-1, -1], p, p[1, 1]); }
  (pixel)p@a { p = min(p[-1, 1], p, p[1, -1]); }
  (pixel)p@a { total += p.V; bins[p.V] += 1; mean += p.V / 7.0; }
}"""


def narrow_kernels(device, monkeypatch, most_items, local_memory):
    """Returns the items and the local bytes of each launch."""

    def limits_of(kernel):
        declared = re.search(rf"void {kernel.function_name}\(.*?\n}}", built[-1][0], re.DOTALL)[0]
        arrays = re.findall(r"local (\w+) \w+\[(\d+)\]", declared)
        return most_items, 4 + sum(int(n) * (1 if "char" in kind else 4) for kind, n in arrays)

    def launch(kernel, groups, items, arguments):
        launches.append((items, limits_of(kernel)[1]))
        original(kernel, groups, items, arguments)

    built, launches, original = spy(monkeypatch, device, "build"), [], device.launch
    monkeypatch.setattr(device, "limits_of", limits_of)
    monkeypatch.setattr(device, "local_memory", local_memory)
    monkeypatch.setattr(device, "launch", launch)
    return launches


@pytest.mark.parametrize("most_items", [24, pytest.param(1, marks=pytest.mark.slow)])
def test_a_kernel_s_own_limits_are_kept(device, monkeypatch, most_items):
    launches = narrow_kernels(device, monkeypatch, most_items, 6000)
    main = on_device(WINDOWS)
    assert_same_bits(main(GREY), interpreted(main, GREY))
    items, local_bytes = np.max(launches, axis=0)
    assert most_items / 2 < items <= most_items and local_bytes <= 6000


@pytest.mark.slow
def test_a_smil_kernel_s_own_limits_are_kept(device, monkeypatch):
    def opened(a):
        b = smil.Image(a)
        smil.open(a, b, smil.SquSE())
        return b

    launches = narrow_kernels(device, monkeypatch, 100, 1 << 15)
    image = smil.Image(GREY)
    found = smil2freia.jit(opened, target="opencl")(image)
    assert np.array_equal(found.getNumArray(), opened(image).getNumArray())
    assert {items for items, _ in launches} == {64}


def test_a_kernel_that_never_fits_is_refused(device, lacking, monkeypatch):
    lacking(local_bytes=256)
    narrow_kernels(device, monkeypatch, 256, 0)
    with pytest.raises(Error, match="needs 4 bytes of local memory"):
        on_device("(image)a > main > a { (pixel)p@a { p = p + 1; } }")(GREY)


def test_a_large_buffer_is_filled_in_pieces(device, monkeypatch):
    monkeypatch.setattr(devices, "_LARGEST_FILL", 100)
    fills, content = spy(monkeypatch, device._cl, "enqueue_fill_buffer"), np.ones(300, np.uint8)
    with device.turn():
        device.write(buffer := device.allocate(300), content)
        device.zero(buffer, 250)
        device.read(content, buffer)
    assert [size for *_, size in fills] == [100, 100, 50]
    assert content.tolist() == [0] * 250 + [1] * 50


def fuse(device, monkeypatch, *, ignores_volatile=False):
    """Makes it a driver that ignores the pragma, and returns what the test at start-up says."""

    def build(source, names):
        source = source.replace("OPENCL FP_CONTRACT OFF", "clang fp contract(fast)")
        return original(source.replace("volatile T", "T") if ignores_volatile else source, names)

    original = device.build
    monkeypatch.setattr(device, "build", build)
    with device.turn():
        return contraction_of(device)


PRODUCTS = """(image)a > main > a, (image)d {
  d = blank(a, 1, double);
  (pixel)p@a { d[p] = (double)p.V * p.V / 3 * p.V - 0.7; p = p * p + p[1, 0] * 0.3; }
}"""
REALS = np.float32(GREY / 7)


def test_a_driver_that_fuses_still_gives_the_right_bits(device, lacking, monkeypatch):
    fusing, wanted = fuse(device, monkeypatch), interpreted(on_device(PRODUCTS), REALS)
    if np.array_equal(on_device(PRODUCTS)(REALS)[0], wanted[0]):
        pytest.skip("the device has no fused multiply-add")
    assert fusing is Contraction.UNLESS_STORED
    lacking(contraction=fusing)
    main = on_device(PRODUCTS)
    assert_same_bits(main(REALS), wanted)
    assert "on the host" not in main.explain(REALS)


@pytest.mark.slow
def test_products_run_on_the_host_if_nothing_stops_the_fusing(device, lacking, monkeypatch):
    if (fusing := fuse(device, monkeypatch, ignores_volatile=True)) is Contraction.NEVER:
        pytest.skip("the device has no fused multiply-add")
    lacking(contraction=fusing)
    main = on_device(PRODUCTS)
    with pytest.warns(RuntimeWarning, match="lacks unfused multiplication"):
        assert_same_bits(main(REALS), interpreted(main, REALS))
