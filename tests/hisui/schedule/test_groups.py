"""Evidence that stages are fused, and that large fused pipelines equal their unfused twins."""

import numpy as np
import pipelines
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted, lowered_parts

import hisui
import vsoc
from hisui.ir.rename import plain_name
from hisui.targets.cpu.compiler import make_schedule

GREY = np.random.default_rng(0).integers(0, 256, (150, 333), np.uint8)


def main_of(body, **options):
    return hisui.compile(f"(image)a > main > (image)b {{ {body} }}", **options).main


def groups(function, *arguments):
    (lowered,) = lowered_parts(function, arguments)
    return list(make_schedule(lowered, "avx2").launches.values())


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("gaussian", ["stencil"]),
        ("median", ["stencil"]),
        ("equalise", ["reduction", "map"]),
        ("unsharp", ["pipeline"]),
        ("harris", ["pipeline"]),
        ("chain", ["pipeline"]),
        ("recursive", ["panels", "panels"]),
        ("blend", ["pipeline"]),
    ],
)
def test_the_groups_of_the_benchmark_pipelines(name, patterns):
    function, arguments = pipelines.function(name), pipelines.inputs(name, 64, 48)
    launches = groups(function, *arguments)
    assert [each.kind for each in launches] == patterns
    stages = [stage for each in launches for stage in each.members or [each]]
    assert sum(each.vector is None for each in stages) == (name == "equalise")


def test_explain_tells_the_lines_the_traffic_and_why_an_image_stays_whole():
    body = """t = blank(a); (pixel)p@t { p = a[p.x - 1, p.y - 1] + a[p.x + 1, p.y + 1] / 2; }
        t.border = RULE;
        b = blank(a); (pixel)p@t { b[p] = p[-1, 1] - p[1, -1]; }"""
    image = np.zeros((1000, 2000), np.uint8)
    fused = main_of(body.replace("RULE", "mirror")).explain(image)
    assert "lines 1, 3: pipeline" in fused and "'t' is 3 line(s)" in fused
    assert "memory traffic: 4.0 MB" in fused
    apart = main_of(body.replace("RULE", "wrap")).explain(image)
    assert "'t' is a whole image, because line 3 reads it with the border 'wrap'" in apart
    assert "memory traffic: 8.0 MB" in apart


@pytest.mark.parametrize("policy", ["auto", "paper"])
@pytest.mark.parametrize(
    ("start", "size"),
    [
        ("if (a.width < 9) b = blank(7, 7, 1, uint8);", "333x150"),
        ("if (a.width > 9) b = blank(7, 7, 1, uint8);", "7x7"),
        ("if (a[0, 0].V > 9) b = blank(7, 7, 1, uint8);", None),
        ("n = 5; (pixel)p@a { n += p.V > 9; } b = blank(n, 7, 1, uint8);", None),
        ("while (b.width > 9) b = blank(b.width / 2, 7, 1, uint8);", None),
        ("while (b[0, 0].V > 9) { (pixel)p@b { p = p / 2; } }", "333x150"),
    ],
)
def test_explain_gives_only_sizes_that_are_sure(start, size, policy):
    text = main_of(f"b = a; {start}\n(pixel)p@b {{ p = p[1, 0]; }}", policy=policy).explain(GREY)
    last = text.partition("line 2")[2]
    assert (f"over {size} units" if size else "when it is long enough") in last


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_a_guided_scan_along_rows_is_vectorised_across_them(dtype):
    body = "b = a; (pixel)p@scan(b, right) { p = (p[-1, 0] + 3 * a[p.x + 1, p.y]) / 4; }"
    image = GREY.astype(dtype)
    (launch,) = groups(main_of(body), image)
    assert "a" in map(plain_name, launch.panels) and launch.transposed_rows
    assert all(scan.vector for scan in launch.scans)
    assert_same_bits(main_of(body)(image), main_of(body, policy="paper")(image))


def test_an_integral_image():
    body = """b = blank(a, 1, int); (pixel)p@a { b[p] = p; }
        (pixel)p@scan(b, down) { if (p.y > 0) p += p[0, -1]; }
        (pixel)p@scan(b, right) { if (p.x > 0) p += p[-1, 0]; }"""
    assert [each.kind for each in groups(main_of(body), GREY)] == ["panels", "panels"]
    assert np.array_equal(main_of(body)(GREY), GREY.cumsum(0).cumsum(1))


def test_look_ups_and_short_products(isa):
    body = """t = zeros(256, uint8); (int)k@range(256) { t[k] = k * 37 & 255; }
        b = blank(a, 1, int); (pixel)p@a { b[p] = (t[p.V] - 200) * (p[1, 0].V - 100); }"""
    right = np.pad(GREY, ((0, 0), (0, 1)), "edge")[:, 1:].astype(int)
    expected = ((GREY.astype(int) * 37 & 255) - 200) * (right - 100)
    assert np.array_equal(main_of(body, isa=isa)(GREY), expected)


def test_a_sum_counts_each_pixel_once_at_any_width(isa):
    source = "(image)a > main > (long)sum, (int)bits { (pixel)p@a { sum += p[1, 0].V; bits ^= p.V * 999; } }"
    main = hisui.compile(source, isa=isa).main
    for width in (15, 64, 65, 127, 333):
        image = GREY[:5, :width].astype(int)
        expected = image[:, 1:].sum() + image[:, -1].sum(), np.bitwise_xor.reduce(image * 999, None)
        assert main(GREY[:5, :width]) == expected


def test_an_image_with_columns_but_no_rows_reads_as_zero_everywhere():
    main = main_of(
        "t = blank(5000, 0, 1, int); b = blank(a); (pixel)p@a { b[p] = t[p.V * 19, 0]; }"
    )
    assert_same_bits(main(GREY[:9]), interpreted(main, GREY[:9]))


MISLEADING = {
    "a block's temporary was an argument's copy": """t = n; r = t + 1; b = a;
        (pixel)p@b { t = p.V / 2; p = t + n; }""",
    "a block's temporary is an argument that the block before reads": """b = a;
        (pixel)p@b { p = p / 2 + n; } (pixel)p@b { n = p.V / 2; p = n + 1; }""",
    "a loop changes its own bound": "(int)i@range(n + 1) { n += i; } r = n + 1;",
    "a list grows after it was copied": """
        (pixel)p@a { if (p.V > 250) emit(list, p.x); } first = list; emit(list, 7); second = list;
        (pixel)p@a { if (p.V > 250) emit(list, 1); } r = first.length * 1000 + second.length;""",
    "steps of two from left of the image": "(int)i@range(-n * 30, 99) { r += a[2 * i, 2].V; }",
    "neighbours far left of the image": """
        (int)i@range(-n * 999, 99) { r += a[i - 1, 2].V * a[i + 1, 2].V; }""",
    "a divisor is never zero within its row": """
        t = blank(a, 1, int); (pixel)p@a { t[p] = p[1, 1].V + p[-1, -1].V + 1; }
        t.border = 1; u = blank(t);
        (pixel)p@t { u[p] = 99999 / p.V + p[1, 1].V * p[-1, -1].V; }
        b = blank(t); (pixel)p@u { b[p] = p[1, 1] + p[-1, -1]; }""",
    "a map would turn an empty image's zero negative": """e = blank(n, 0, 1, uint8);
        (pixel)p@e { p = 1; } t = blank(e, 1, float32); (pixel)p@e { t[p] = -(float)p.V; }
        b = blank(a, 1, float32); (pixel)p@a { b[p] = t[p.x + 1, p.y]; }""",
}


@pytest.mark.parametrize("name", MISLEADING)
def test_programs_that_mislead_the_optimiser(name):
    outputs = "(image)b, (int)r" + ", (array)list" * ("emit" in MISLEADING[name])
    body = f"b = a; r = 0; {MISLEADING[name]}"
    main = hisui.compile(f"(image)a, (int)n > main > {outputs} {{ {body} }}").main
    assert_same_bits(main(GREY[:4, :201], 3), interpreted(main, GREY[:4, :201], 3))


@pytest.mark.parametrize(
    ("block", "index"),
    [
        ("(pixel)p@a { if (p.V > 250) k = 1; w[k] = w[0] + p.V; } b = a; b[0, 0] = w[1];", 9),
        ("b = a; (pixel)p@scan(b, up) { p = p[0, 1] + w[3 + p.y]; }", 3 + 149),
    ],
)
def test_a_check_fails_for_the_first_unit(block, index):
    main = main_of("w = {1, 2, 3}; k = a.height - 141; " + block)
    with pytest.raises(vsoc.Error, match=f"index {index} is out of range"):
        main(GREY)


@pytest.mark.slow
@pytest.mark.parametrize("name", pipelines.PIPELINES)
def test_strips_parts_and_streamed_stores_change_no_pixel(name):
    arguments = pipelines.inputs(name, 30011, 403)
    unfused = pipelines.function(name, policy="paper")
    assert_same_bits(pipelines.function(name)(*arguments), unfused(*arguments))
