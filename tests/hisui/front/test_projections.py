"""A minimum or a maximum into `blank` or `zeros` is right, or else it is refused in the call."""

import numpy as np
import pytest
from oracles.hisui_twin import interpreted

import hisui
import vsoc

BLANK = "o = blank(v.width, v.height, v.channels, v.type);"
AT = "v[p.x, p.y, z]"
ALONG_Z = {
    "gather": f"{BLANK} (pixel)p@o {{ (int)z@range(v.depth) {{ p = OP(p, {AT}); }} }}",
    "then changed": f"{BLANK} (pixel)p@o {{ (int)z@range(3) {{ p = OP(p, {AT}); }} p *= 1; }}",
    "by planes": f"{BLANK} (int)z@range(v.depth) {{ (pixel)p@o {{ o[p] = OP(o[p], {AT}); }} }}",
    "scatter": f"{BLANK} (pixel)p@v {{ o[p.x, p.y] = OP(o[p.x, p.y], p); }}",
    "test": f"{BLANK} (pixel)p@o {{ (int)z@range(v.depth) {{ t = {AT}.V; if (t CMP p.V) p = t; }} }}",
    "array": "o = zeros(v.height, v.width, v.type);"
    "(pixel)p@v { o[p.y][p.x] = OP(o[p.y][p.x], p.V); }",
    "two blocks": f"{BLANK} (pixel)p@o {{ p = OP(p, v[p.x, p.y, 0]); }}"
    f"(pixel)p@o {{ (int)z@range(1, v.depth) {{ p = OP(p, {AT}); }} }}",
}


def projection(form, op, **options):
    body = ALONG_Z[form].replace("OP", op).replace("CMP", ">" if op == "max" else "<")
    kind = "array" if form == "array" else "image"
    return hisui.compile(f"(volume)v > F > ({kind})o {{\n{body} }}", **options).F


def check(function, op, dtype):
    sign = 1 if op == "max" else -1
    voxels = np.random.default_rng(0).integers(-900, 900, (3, 2, 19)).astype(dtype)
    voxels[1] = sign * abs(voxels[1])
    voxels[:, 0, 0] = -sign * 5, 0, -sign * 7
    assert np.array_equal(function(voxels), getattr(voxels, op)(0))
    voxels[:, 1, 3] = -sign * 900
    with pytest.raises(vsoc.Error, match=f"(?s):2:.*this {op}imum starts from 0.*first fill 'o'"):
        function(voxels)


@pytest.mark.parametrize("form", ALONG_Z)
@pytest.mark.parametrize(("op", "dtype"), [("max", "int16"), ("min", "float32")])
def test_one_element_whose_terms_all_lose_is_refused(form, op, dtype):
    check(lambda voxels: interpreted(projection(form, op), voxels)[0], op, dtype)


@pytest.mark.slow
@pytest.mark.parametrize("form", ALONG_Z)
@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_compiled(form, target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    check(projection(form, "max", target=target), "max", "float32")


def test_in_chunks():
    import dask.array as da

    function = projection("scatter", "max")
    check(
        lambda voxels: function(da.from_array(voxels, chunks=(2, 1, 9))).compute(), "max", "int16"
    )


def test_each_channel_is_tested():
    voxels = np.full((2, 2, 2, 3), 4, np.int8)
    voxels[:, 1, 1, 2] = -3
    for form in "gather", "scatter":
        with pytest.raises(vsoc.Error, match="starts from 0"):
            interpreted(projection(form, "max"), voxels)


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@o { p = max(p, a[p]); }",
        "(pixel)p@a { o[p.x, p.y] = max(o[p.x, p.y], p); }",
        "(pixel)p@o { (int)d@range(2) { p = max(p, a[p.x, d]); } }",
        "(pixel)p@o { p = 0; } (pixel)p@a { o[p.x, 0] = max(o[p.x, 0], p); }",
    ],
)
def test_zero_may_be_meant_as_a_floor(body):
    function = hisui.compile(f"(image)a > F > (image)o {{ o = blank(a); {body} }}").F
    assert interpreted(function, np.float32([[-1, 2], [-1, 2]]))[0][0].tolist() == [0, 2]


def test_a_floor_that_hides_everything_is_refused():
    function = hisui.compile("""(image)a > F > (image)o {
      o = blank(a); (pixel)p@o { (pixel)q@around(p, 1) { p = min(p, a[q]); } } }""").F
    with pytest.raises(vsoc.Error, match="this minimum starts from 0"):
        interpreted(function, np.full((3, 3), 5, np.float32))
