"""The formulas of `pipelines` in Halide, in the forms that suit it best.

Types are the narrowest that are exact. Separable windows are two stages, which a schedule may
inline. An edge is repeated only where that changes the result: it commutes with a map, and with a
pass along the other axis. Each takes a `Graph` and the inputs, and returns the output.
"""

import halide as hl

from halide_peer.graph import x, y


def grayscale(g, photo):
    mean = g.grey("mean", hl.u8(sum(hl.u16(photo.at(c=each)) for each in range(3)) / 3))
    return g.colour("out", mean()).func


def blur(g, photo):
    photo = g.clamped("padded", photo)
    down = g.colour("down", sum(hl.u16(photo(0, d)) for d in (-1, 0, 1)))
    return g.colour("out", hl.u8((down(-1) + down() + down(1)) / 9)).func


def _band(height):
    """The most rows that divide the image evenly, and whose bytes add up within 16 bits."""
    return max(rows for rows in range(1, 257) if height % rows == 0)


def sum_by_rows(g, photo):
    width, height = g.size
    rows, out = g.func("partial"), g.func("out")
    across, down = hl.RDom([(0, width)]), hl.RDom([(0, height)])
    rows[y] += hl.u32(sum(hl.u16(photo.at(across.x, y, each)) for each in range(3)))
    out[()] += hl.i64(rows[down.x])
    return out


def sum_by_bands(g, photo):
    width, height = g.size
    rows = _band(height)
    down, across = hl.RDom([(0, rows)]), hl.RDom([(0, width), (0, 3)])
    columns = g.colour("columns", hl.u16(0))
    place = tuple(columns.func.args())
    columns.func[place] += hl.u16(photo.at(y=y * rows + down.x))
    bands, out, each = g.func("partial"), g.func("out"), hl.RDom([(0, height // rows)])
    bands[y] += hl.u32(columns.at(across.x, y, across.y))
    out[()] += hl.i64(bands[each.x])
    return out


def sobel(g, grey):
    grey = g.clamped("padded", grey)
    above, here, below = (hl.i16(grey(0, d)) for d in (-1, 0, 1))
    smooth, slope = g.grey("smooth", above + 2 * here + below), g.grey("slope", below - above)
    size = hl.abs(smooth(1) - smooth(-1)) + hl.abs(slope(-1) + 2 * slope() + slope(1))
    return g.grey("out", hl.u8_sat(hl.i16(size))).func


def _binomial(tap):
    return tap(-2) + tap(2) + 4 * (tap(-1) + tap(1)) + 6 * tap(0)


def gaussian(g, photo):
    photo = g.clamped("padded", photo)
    down = g.colour("down", _binomial(lambda d: hl.u16(photo(0, d))))
    return g.colour("out", hl.u8((_binomial(down) + 128) >> 8)).func


def _middle(a, b, c):
    return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))


def median(g, grey):
    grey = g.clamped("padded", grey)
    column = [grey(0, d) for d in (-1, 0, 1)]
    low, mid, high = (
        [stage(d) for d in (-1, 0, 1)]
        for stage in (
            g.grey("low", hl.min(*column)),
            g.grey("mid", _middle(*column)),
            g.grey("high", hl.max(*column)),
        )
    )
    return g.grey("out", _middle(hl.max(*low), _middle(*mid), hl.min(*high))).func


def _histogram(g, grey, rows):
    width, height = g.size
    partial, bins = g.func("partial"), g.func("bins")
    band, each = hl.RDom([(0, width), (0, rows)]), hl.RDom([(0, height // rows)])
    partial[x, y] = 0
    partial[hl.i32(grey.at(band.x, y * rows + band.y)), y] += 1
    bins[x] += partial[x, each.x]
    return bins


def histogram_by_rows(g, grey):
    return _histogram(g, grey, 1)


def histogram_by_bands(g, grey):
    return _histogram(g, grey, _band(g.size[1]))


def _equalised(g, grey, bins):
    below, table, level = g.func("below"), g.func("table"), hl.RDom([(1, 255)])
    below[x] = bins[x]
    below[level.x] += below[level.x - 1]
    table[x] = hl.u8(hl.i64(below[x]) * 255 / (g.size[0] * g.size[1]))
    return g.grey("out", table[hl.i32(grey())]).func


def equalise_by_rows(g, grey):
    return _equalised(g, grey, histogram_by_rows(g, grey))


def equalise_by_bands(g, grey):
    return _equalised(g, grey, histogram_by_bands(g, grey))


def _luminance(photo, scale=1):
    weights = enumerate((0.299, 0.587, 0.114))
    red, green, blue = (hl.f32(weight * scale) * hl.f32(photo.at(c=i)) for i, weight in weights)
    return red + green + blue


def _to_byte(real):
    """For reals that are known to fit 16 bits, which saves a clamp."""
    return hl.u8_sat(hl.i16(hl.i32(real + hl.f32(0.5))))


def unsharp(g, photo):
    def gaussian(tap):
        total = hl.f32(0.2707) * tap(0)
        for d, weight in enumerate((0.2167, 0.1113, 0.03665), 1):
            total += hl.f32(weight) * (tap(-d) + tap(d))
        return total

    luma = g.grey("luma", _luminance(g.clamped("padded", photo)))
    down = g.grey("down", gaussian(lambda d: luma(0, d)))
    detail = g.grey("detail", hl.f32(1.5) * (luma() - gaussian(down)))
    return g.colour("out", _to_byte(hl.f32(photo()) + detail())).func


def harris(g, photo):
    luma = g.grey("luma", _luminance(g.clamped("padded", photo), 1 / 255 / 12))
    smooth = g.grey("smooth", luma(0, -1) + 2 * luma() + luma(0, 1))
    slope = g.grey("slope", luma(0, 1) - luma(0, -1))
    gx = g.clamped("gx_padded", g.grey("gx", smooth(1) - smooth(-1)))
    gy = g.clamped("gy_padded", g.grey("gy", slope(-1) + 2 * slope() + slope(1)))

    def window_sum(name, a, b):
        product = g.grey(name, a() * b())
        down = g.grey(f"{name}_down", product(0, -1) + product() + product(0, 1))
        return down(-1) + down() + down(1)

    xx, yy, xy = window_sum("xx", gx, gx), window_sum("yy", gy, gy), window_sum("xy", gx, gy)
    return g.grey("out", xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)).func


def _stencils(g):
    def smooth(name, src):
        down = g.grey(name, hl.i32(src(0, -1)) + 2 * hl.i32(src()) + hl.i32(src(0, 1)))
        return hl.u16((down(-1) + 2 * down() + down(1) + 8) >> 4)

    def sharpen(_, src):
        cross = sum(hl.i32(src(*offset)) for offset in ((0, -1), (-1, 0), (1, 0), (0, 1)))
        return hl.u16_sat(5 * hl.i32(src()) - cross)

    def extreme(pick):
        def stencil(name, src):
            down = g.grey(name, pick(src(0, -1), src(), src(0, 1)))
            return pick(down(-1), down(), down(1))

        return stencil

    erode, dilate = extreme(hl.min), extreme(hl.max)
    return smooth, erode, dilate, dilate, erode, sharpen, smooth, sharpen


def chain(g, image):
    for i, stencil in enumerate(_stencils(g)):
        image = g.grey(f"stage{i}", stencil(f"down{i}", g.clamped(f"padded{i}", image)))
    return image.func


def chain_with_margins(g, image):
    """Each stage copies its first and last columns outward, so that no inner loop clamps."""
    width, height = g.size
    image = g.clamped("padded", image)
    for i, stencil in enumerate(_stencils(g)):
        stage = g.grey(f"stage{i}", stencil(f"down{i}", image)).func
        if i < 7:
            stage[-1, y], stage[width, y] = stage[0, y], stage[width - 1, y]
            image = g.grey(f"padded{i}", stage[x, hl.clamp(y, 0, height - 1)])
    return stage


def _there_and_back(g, name, source, axis, length):
    """Both recursions along one axis."""
    image, step = g.colour(name, hl.undef(hl.Float(32))), hl.RDom([(1, length - 1)]).x

    def place(along):
        return tuple(along if var.name() == axis else var for var in image.func.args())

    line, alpha, keep = image.func, hl.f32(0.125), hl.f32(0.875)
    line[place(0)] = hl.f32(source.at(**{axis: 0}))
    line[place(step)] = keep * line[place(step - 1)] + alpha * hl.f32(source.at(**{axis: step}))
    back = length - 1 - step
    line[place(back)] = keep * line[place(back + 1)] + alpha * line[place(back)]
    return image


def recursive_in_place(g, photo):
    columns = _there_and_back(g, "columns", photo, "y", g.size[1])
    return g.colour("out", _to_byte(_there_and_back(g, "rows", columns, "x", g.size[0])())).func


def recursive_transposed(g, photo):
    columns = _there_and_back(g, "columns", photo, "y", g.size[1])
    turned = g.colour("turned", columns.at(y, x))
    rows = _there_and_back(g, "rows", turned, "y", g.size[0])
    return g.colour("out", g.colour("bytes", _to_byte(rows())).at(y, x)).func


def blend(g, a, b, mask):
    def down(name, fine):
        size = tuple((side + 1) // 2 for side in fine.size)
        rows = _binomial(lambda d: hl.u16(fine.at(y=2 * y + d)))
        rows = g.define(f"{name}_rows", rows, fine.order)
        # (sum + 128) >> 8 by way of a mean, as the sum of weights of 256 needs 17 bits.
        a, b, c, d, e = (rows.at(2 * x + step) for step in range(-2, 3))
        value = hl.i16(hl.rounding_halving_add(a + e + 6 * c, 4 * (b + d) + 127) >> 7)
        return g.clamped(f"{name}_padded", g.define(name, value, fine.order, size))

    def up(name, coarse):
        across = g.colour(f"{name}_across", coarse.at(x / 2) + coarse.at((x + 1) / 2))
        return (across.at(y=y / 2) + across.at(y=(y + 1) / 2) + 2) >> 2

    def mix(a, b, weights):  # b + (((a - b) * weights + 128) >> 8), within 16 bits
        return b + hl.rounding_mul_shift_right((a - b) * 64, weights * 2, 15)

    inputs = {"a": a, "b": b, "mask": mask}
    padded_a, padded_b, mask = (g.clamped(f"{name}_padded", each) for name, each in inputs.items())
    levels = [(padded_a, padded_b, g.grey("w0", hl.i16(mask()) + hl.i16(mask() >> 7)))]
    for level in (1, 2, 3):
        pairs = zip("abw", levels[-1], strict=True)
        levels.append([down(f"{name}{level}", fine) for name, fine in pairs])

    value = mix(*(each() for each in levels[3]))
    for level in (3, 2, 1):
        (coarse_a, coarse_b, _), (a, b, weights) = levels[level], levels[level - 1]
        coarse = g.clamped(f"sum{level}_padded", g.colour(f"sum{level}", value, coarse_a.size))
        detail_a = hl.i16(a()) - up(f"a{level}", coarse_a)
        detail_b = hl.i16(b()) - up(f"b{level}", coarse_b)
        value = up(f"sum{level}", coarse) + mix(detail_a, detail_b, weights())
    return g.colour("out", hl.u8_sat(value)).func
