"""The elementary functions in IR operations, so that every target gives the same bits.

Each reduces its argument and sums a Taylor series in doubles. For a float the series is shorter,
and the result is rounded once at the end.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from hisui.ir.exprs import Expr, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import F32, F64, I64

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436025525412068")
_LN10 = Fraction("2.30258509299404568401799145468436420760110148862877297603333")
_SHIFTER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_EXACT_POWERS = 64


def _real(value: float) -> Expr:
    return const(value, F64)


def _pieces(number: Fraction, count: int) -> list[float]:
    """Split a number into doubles. All but the last are short, so their multiples are exact."""
    pieces = []
    for _ in range(count - 1):
        mantissa, exponent = math.frexp(number)
        pieces.append(math.ldexp(math.floor(mantissa * 2**27), exponent - 27))
        number -= Fraction(pieces[-1])
    return [*pieces, float(number)]


def _series(x: Expr, terms: int, coefficient: Callable[[int], float]) -> Expr:
    total = _real(coefficient(terms - 1))
    for power in reversed(range(terms - 1)):
        total = total * x + coefficient(power)
    return total


def _reduce(x: Expr, period: Fraction, pieces: int) -> tuple[Expr, Expr]:
    """Split x into k periods and a rest of at most half of one."""
    shifted = x * float(1 / period) + _SHIFTER
    for piece in _pieces(period, pieces):
        x = x - (shifted - _SHIFTER) * piece
    return convert(Op.BITS, I64, shifted) - convert(Op.BITS, I64, _real(_SHIFTER)), x


def _is_nan(x: Expr) -> Expr:
    return make(Op.NE, x, x)


def _is_negative(x: Expr) -> Expr:
    return convert(Op.BITS, I64, x) < 0


def _exp(x: Expr, short: bool) -> Expr:
    k, rest = _reduce(make(Op.MIN, make(Op.MAX, _real(-750), x), _real(720)), _LN2, 2)
    result = _series(rest, 9 if short else 14, lambda n: 1 / math.factorial(n))
    for part in (k >> 1, k - (k >> 1)):  # in two steps, which reach the subnormals and infinity
        result = result * convert(Op.BITS, F64, part + 1023 << 52)
    return select(_is_nan(x), x, result)


def _tanh(x: Expr, short: bool) -> Expr:
    """Return g / (g + 2) for g = exp(2x) - 1, which is summed without its 1 to keep its digits."""
    k, rest = _reduce(make(Op.MIN, _real(20), make(Op.ABS, x)) * 2, _LN2, 2)
    tail = _series(rest, 8 if short else 13, lambda n: 1 / math.factorial(n + 2)) * rest * rest
    scale = convert(Op.BITS, F64, k + 1023 << 52)
    growth = scale * (rest + tail) + (scale - 1)
    size = growth / (growth + 2)
    return select(_is_nan(x), x, select(_is_negative(x), -size, size))


def _log(x: Expr, short: bool, log_of_base: Fraction = Fraction(1)) -> Expr:
    is_tiny = x < 2.0**-1000
    bits = convert(Op.BITS, I64, select(is_tiny, x * 2.0**64, x))
    exponent = bits - convert(Op.BITS, I64, _real(math.sqrt(0.5))) >> 52
    mantissa = convert(Op.BITS, F64, bits - (exponent << 52))
    k = cast(F64, exponent) - select(is_tiny, _real(64), _real(0))
    ratio = (mantissa - 1) / (mantissa + 1)
    terms = 7 if short else 11
    tail = _series(ratio * ratio, terms, lambda n: float(2 / log_of_base / (2 * n + 1))) * ratio
    high, low = _pieces(_LN2 / log_of_base, 2)
    result = select(x.eq(math.inf), x, k * high + (tail + k * low))
    return select(x > 0, result, select(x.eq(0), _real(-math.inf), _real(math.nan)))


def _pow(x: Expr, y: Expr, short: bool) -> Expr:
    size, count = make(Op.ABS, x), make(Op.ABS, y)
    is_whole = make(Op.FLOOR, y).eq(y)
    result = select(size.eq(1), size, _exp(y * _log(size, short), short))
    # Small whole powers by multiplying, so that pow(2, 10) is 1024.
    is_small = is_whole & (count <= _EXACT_POWERS)
    digits = convert(Op.BITS, I64, make(Op.MIN, count, _real(_EXACT_POWERS)) + _SHIFTER)
    product, square = _real(1), size
    for bit in range(_EXACT_POWERS.bit_length()):
        product = select((digits & 1 << bit).eq(0), product, product * square)
        square = square * square
    result = select(is_small, select(y < 0, _real(1) / product, product), result)
    is_odd = is_whole & ~make(Op.FLOOR, y * 0.5).eq(y * 0.5)
    result = select(is_odd & _is_negative(x), -result, result)
    is_complex = (x < 0) & (x > -math.inf) & ~is_whole
    return select(is_complex, _real(math.nan), result)


def _quadrant(x: Expr, short: bool) -> tuple[Expr, Expr, Expr]:
    """Return the nearest number of right angles, and the sine and the cosine of the rest."""
    k, rest = _reduce(x, _PI / 2, 4)
    square, terms = rest * rest, 6 if short else 9
    sine = _series(square, terms, lambda n: (-1) ** n / math.factorial(2 * n + 1)) * rest
    cosine = _series(square, terms + 1, lambda n: (-1) ** n / math.factorial(2 * n))
    return k, sine, cosine


def _sin(x: Expr, short: bool, quarters: int = 0) -> Expr:
    k, sine, cosine = _quadrant(x, short)
    result = select((k + quarters & 1).eq(0), sine, cosine)
    result = select((k + quarters & 2).eq(0), result, -result)
    return select(make(Op.ABS, x) < 2.0**50, result, _real(math.nan))


def _tan(x: Expr, short: bool) -> Expr:
    k, sine, cosine = _quadrant(x, short)
    is_even = (k & 1).eq(0)
    result = select(is_even, sine, -cosine) / select(is_even, cosine, sine)
    return select(make(Op.ABS, x) < 2.0**50, result, _real(math.nan))


def _atan2(y: Expr, x: Expr, short: bool) -> Expr:
    across, up = make(Op.ABS, x), make(Op.ABS, y)
    is_steep = up > across
    ratio = select(is_steep, across, up) / select(is_steep, up, across)
    ratio = select(up.eq(0), up, select(up.eq(across), _real(1), ratio))
    is_far = ratio > math.sqrt(2) - 1
    rest = select(is_far, (ratio - 1) / (ratio + 1), ratio)
    angle = _series(rest * rest, 10 if short else 21, lambda n: (-1) ** n / (2 * n + 1)) * rest
    angle = select(is_far, angle + math.pi / 4, angle)
    angle = select(is_steep, _real(math.pi / 2) - angle, angle)
    angle = select(_is_negative(x), _real(math.pi) - angle, angle)
    return select(_is_nan(x), x, select(_is_negative(y), -angle, angle))


def _other_leg(x: Expr) -> Expr:
    """Return sqrt(1 - x * x), without losing digits near 1."""
    return make(Op.SQRT, (_real(1) - x) * (x + 1))


def _hypot(x: Expr, y: Expr, short: bool) -> Expr:
    across, up = make(Op.ABS, x), make(Op.ABS, y)
    if short:  # a double holds the square of any float
        length = make(Op.SQRT, x * x + y * y)
    else:
        larger = make(Op.MAX, across, up)
        scale = select(larger < 2.0**-400, _real(2.0**700), _real(1))
        scale = select(larger > 2.0**400, _real(2.0**-700), scale)
        x, y = x * scale, y * scale
        length = make(Op.SQRT, x * x + y * y) / scale
    return select(across.eq(math.inf) | up.eq(math.inf), _real(math.inf), length)


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "exp": _exp,
    "log": _log,
    "pow": _pow,
    "sin": _sin,
    "cos": lambda x, short: _sin(x, short, quarters=1),
    "tan": _tan,
    "tanh": _tanh,
    "asin": lambda x, short: _atan2(x, _other_leg(x), short),
    "acos": lambda x, short: _atan2(_other_leg(x), x, short),
    "atan": lambda x, short: _atan2(x, _real(1), short),
    "atan2": _atan2,
    "log2": lambda x, short: _log(x, short, _LN2),
    "log10": lambda x, short: _log(x, short, _LN10),
    "hypot": _hypot,
}
ARITY = {name: 2 if name in ("pow", "atan2", "hypot") else 1 for name in _FUNCTIONS}


def call(name: str, *args: Expr) -> Expr:
    """Return a function's value. The arguments are reals of one type, as is the result."""
    kind = args[0].type
    return cast(kind, _FUNCTIONS[name](*(cast(F64, each) for each in args), kind is F32))
