"""Hashes and packed bits keep their 32 bits, and arithmetic that resembles them is exact."""

import numpy as np
import pytest
from oracles.hisui_twin import interpreted, narrowed

import hisui
import vsoc

BYTES = np.random.default_rng(1).integers(0, 256, (5, 9), np.uint8)
DIGITS = [9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 9, 8]
MIXERS = """
(int)x > Next > (int)y { y = x * 1103515245 + 12345; }
(int)x > Mix > (int)h { h = (x ^ x >> 16) * 73244475; h = (h ^ h >> 16) * 73244475; }
(int)x, (int)y > Cell > (int)h { h = (x * 73856093) ^ (y * 19349663); }
(int)s > Wang > (int)h { a = (s ^ 61) ^ s >> 16; b = a * 9; c = b ^ b >> 4; d = c * 0x27d4eb2d; h = d ^ d >> 15; }
(int)k > Murmur > k { k ^= k >> 16; k *= -2048144789; k ^= k >> 13; k *= -1028477387; k ^= k >> 16; }
(int)x > Shifts > (int)y { a = x ^ x << 13; b = a ^ a >> 17; y = b ^ b << 5; }
"""
RELEASED = {  # with what version 0.1.0 gave for BYTES
    "x = 1; (int)i@range(9) { x *= 69069; r += x >> 16; }": 57811,
    "h = 7; (pixel)p@a { h = 31 * h + p.V; } r = h;": 1807486795,
    "h = 7; (pixel)p@a { h = 31 * h + (p.V > 99); } r = h;": -38249638,
    "h = 7; (pixel)p@a { h = a.width * h + p.V; } r = h;": 631563095,
    "(int)h = 5381; (pixel)p@a { h = (h << 5) + h + p.V; } r = h;": 1442980933,
    "h = 0; (pixel)p@a { h = p.V + (h << 6) + (h << 16) - h; } r = h;": 960183634,
    "h = 0; (pixel)p@a { h += p.V; h += h << 10; h ^= h >> 6; } r = h;": 882046186,
    "h = 1; (pixel)p@a { h ^= p.V; h *= 16777619; } r = h % 1000;": 423,
    "h = 2166136261; (pixel)p@a { h = (h ^ p.V) * 16777619; } r = h;": -4419626032150284621,
    "(int)h = 1; (pixel)p@a { h = (h * 31 + p.V) & 0xffffffff; } r = h;": 317635985,
    "x = 9; (int)i@range(20) { x ^= x << 13; x ^= x >> 17; x ^= x << 5; r += x >> 8; }": -23852474,
    "x = 1; (int)i@range(20) { x = Next(x); r += x >> 16; }": -104952,
    "x = 1; (int)i@range(20) { x = (x * 1103515245 + 12345) & 0x7fffffff; r += x % 99; }": 1085,
    "(pixel)p@a { r += Next(Next(p.V)) >> 16; }": -169491,
    "(pixel)p@a { s = p.V; s = s * 1664525 + 1013904223; s = s * 1664525 + 1013904223; r += s >> 8; }": 1087354,
    "(pixel)p@a { r += Mix(p.x * 374761393 + p.y * 668265263) >> 20; }": -4121,
    "(pixel)p@a { r += ((p.V * 73856093) ^ (p.y * 19349663)) % 1000; }": -146,
    "(pixel)p@a { r += Cell(p.V, p.x) / 7; } r += Cell(900, 77) >> 9;": -249796549,
    "(pixel)p@a { n = p.x * 374761393 + p.y * 668265263; m = (n ^ n >> 13) * 1274126177; r += m ^ m >> 16; }": 47390545851,
    "(pixel)p@a { r += Wang(p.V); }": 54051363897,
    "(pixel)p@a { r += Murmur(p.V) % 10; }": 194,
    "(pixel)p@a { r += Shifts(p.V * 8000000) >> 4; }": -494467476,
    "(pixel)p@a { n = p.V * 57000; n = (n << 13) ^ n; r += (n * (n * n * 15731 + 789221) + 1376312589) & 0x7fffffff; }": 48452559177,
    "h = 0; (pixel)p@a { k = p.V * 461845907; k = k << 15 | k >> 17; h = (h ^ k) * 5; } r = h;": -1019091535,
    "c = 0; (int)i@range(70) { c = 2 * c + i; } r = c * 1000003;": -71000213,
    "t = zeros(2, int); (pixel)p@a { t[p.x & 1] = t[p.x & 1] * 33 + p.V; } r = t[1];": -1750264047,
    "(pixel)p@a { (int)c = p.V << 24 | p.x << 16 | p.y; r += c >> 3; }": -401178624,
    "(int)opaque = 0xFF000000; r = opaque >> 8;": -65536,
    "t = zeros(1, int); (pixel)p@a { t[0] |= 1 << p.V % 32; } r = t[0];": -278924289,
    "(int)m = 0; (int)i@range(20, 32) { m |= 1 << i; } r = m;": -1048576,
}
PACKED = {  # with the sum of the pixels that version 0.1.0 gave
    "c = p.V << 24 | p.x << 16 | p.y;": -3209428902,
    "c = (p.V << 24) + (p.V << 16) + p.y;": -2780823462,
    "c = 0; (int)i@range(4) { c = c * 256 + p[i, 0].V; }": -2818534963,
    "c = 0; (int)i@range(32) { c = c << 1 | p[i % 6 - 3, i / 6 - 3].V > p.V; }": -15013019154,
    "c = 0; (int)i@range(32) { c = 2 * c + (p[i % 6 - 3, i / 6 - 3].V > p.V); }": -15013019154,
    "c = 0; (int)i@range(32) { if (p[i % 6 - 3, i / 6 - 3].V > p.V) c += 1 << i; }": 5562758787,
}


def run(body):
    head = "(image)a, (array)digits, (int)x > main > (long)r"
    main = hisui.compile(f"{head} {{ {body} }} {MIXERS}").main
    (plain,), (short,) = (way(main, BYTES, np.int32(DIGITS), 11) for way in (interpreted, narrowed))
    assert plain == short
    return plain


def packed(statements):
    stored = f"b = blank(a, 1, int32); (pixel)p@a {{ {statements} b[p] = c; }}"
    return f"{stored} (pixel)p@b {{ r += p.V; }}"


@pytest.mark.parametrize("body", RELEASED)
def test_hashes_and_masks_keep_their_results(body):
    assert run(body) == RELEASED[body]


@pytest.mark.parametrize("statements", PACKED)
def test_32_packed_bits_fit_a_pixel_of_int32(statements):
    assert run(packed(statements)) == PACKED[statements]


def horner(radix, digits=DIGITS):
    return sum(digit * radix**place for place, digit in enumerate(reversed(digits)))


CENSUS = [int(value > 99) for value in BYTES.flat]


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("(int)d@digits { n = 10 * n + d; }", horner(10)),
        ("(int)d@digits { n = (n << 4) + d; }", horner(16)),
        ("(int)d@digits { n = n * 13 + d; }", horner(13)),
        ("(int)i@range(36) { n = 2 * n + digits[i % 12]; }", horner(2, DIGITS * 3)),
        ("n = x; m = 1; (int)i@range(7) { t = 2 * n * x - m; m = n; n = t; }", 26986755841),
        ("n = 255; n = n << 32 ^ x;", 255 << 32 ^ 11),
        ("n = Mix(1) << 32 | Mix(0);", 824519298 << 32),
        ("(int)d@digits { n = n * x + d; }", horner(11)),
        ("(int)d@digits { n *= x; n += d; }", horner(11)),
        ("(int)i@range(6) { n = n * 256 + a[i, 0].V; }", horner(256, BYTES[0, :6].tolist())),
        ("(pixel)p@a { n = 2 * n + (p.V > 99); }", horner(2, CENSUS)),
        ("(pixel)p@a { n <<= 1; if (p.V > 99) n++; }", horner(2, CENSUS)),
        ("(int)i@range(30) { n = 3 * n + i % 3; }", horner(3, [0, 1, 2] * 10)),
        ("k = 159487; while (k > 1) { k = k % 2 ? 3 * k + 1 : k / 2; n = max(n, k); }", 17202377752),
        ("n = x; (int)i@range(2) { n *= 65535; }", 11 * 65535**2),
        ("(int)d@digits { n = (n * 31 + d) & 0xffffffff; }", horner(31) % 2**32),
        ("(int)i@range(2) { n = (n * 25214903917 + x) & (1 << 48) - 1; }", 11 * 25214903918),
        ("n = x; (int)i@range(2) { n = n * 1103515245 + 1; n = n % 1000000007; }",
         (11 * 1103515245**2 + 1103515246) % 1000000007),
        ("n = x * 1518500249 + (1 << 30); n = n >> 31;", 8),
        ("y = 19595 * 60000 * x >> 16; n = y ^ y >> 1;", 197337 ^ 197337 >> 1),
    ],
)  # fmt: skip
def test_what_only_looks_like_a_hash_is_exact(update, expected):
    assert run(f"n = 0; {update} r = n;") == expected


@pytest.mark.parametrize(
    "body",
    [
        "(int)n = 0; (int)d@digits { n = 10 * n + d; } r = n;",
        "t = zeros(1, int); (int)d@digits { t[0] = t[0] * x + d; } r = t[0];",
        "(int)n = x << 32 | x; r = n;",
        "(int)n = 0; (int)i@range(3) { n += 1 << 30 | x; } r = n;",
    ],
)
def test_what_only_looks_like_a_hash_must_fit(body):
    with pytest.raises(vsoc.Error, match=r"does not fit \(int\)"):
        run(body)


@pytest.mark.parametrize("update", ["m |= 1 << p.V;", "m ^= p.V;", "m += 256 * p.x + p.V;"])
def test_bits_are_joined_in_parallel(update):
    main = hisui.compile(f"(image)a > main > (int)m {{ (pixel)p@a {{ {update} }} }}").main
    assert "'m' by" in main.explain(BYTES)
