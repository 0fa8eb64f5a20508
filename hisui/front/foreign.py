"""Names from C, Python and NumPy that parse, each with what to write instead."""

from __future__ import annotations

_INSTEAD = {
    "True False": "write true and false",
    "None NULL nullptr": "there is no empty value; use a flag, or a number such as -1",
    "M_PI PI": "write pi",
    "INT_MAX INT_MIN": "write the number, such as 2147483647",
    "FLT_MAX DBL_MAX INFINITY inf": "write 1e38, or 1.0 / 0 for infinity",
    "np numpy math cv2 std": "there are no modules; write pi, or sqrt(x)",
    "not": "write !, as in !(x > 0)",
    "len sizeof size": "write a.length, or img.width and img.height",
    "print printf puts": "nothing is printed; use an output, or emit() to an array",
    "fabs fabsf labs": "write abs",
    "fmin fminf minimum": "write min",
    "fmax fmaxf maximum": "write max",
    "clip": "write clamp(x, low, high)",
    "where": "write c ? a : b",
    "fmod fmodf": "write a - b * floor(a / b)",
    "rint lround nearbyint": "write round",
    "trunc": "write (int)x",
    "static_cast saturate_cast": "a cast is written (int)x, and a store saturates by itself",
    "malloc calloc empty array": "write zeros(n, int), or {1, 2, 1}",
    "zeros_like empty_like": "write blank(img)",
    "sum mean": "add in a block, as in s = 0; (pixel)p@img { s += p.V; }",
}
_MEMBERS = {
    "shape size ndim": "write .width, .height and .channels, or an array's .length",
    "rows": "write .height",
    "cols": "write .width",
    "dtype": "write .type",
}


def name_hint(name: str) -> str | None:
    return next((hint for names, hint in _INSTEAD.items() if name in names.split()), None)


def member_hint(name: str) -> str | None:
    return next((hint for names, hint in _MEMBERS.items() if name in names.split()), None)
