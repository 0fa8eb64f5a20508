"""Hand schedules, for planar images. Each takes the `Graph`, and the knobs that were tuned."""

import halide as hl

from halide_peer.graph import c, x, y

xo, yo, xi, yi, strip = (hl.Var(name) for name in ("xo", "yo", "xi", "yi", "strip"))
ROUND_UP = hl.TailStrategy.RoundUp


def strips(g, *, lanes, rows, columns=0, stored="", fold=0, unroll=1, channels="outer", inner=0):
    """Parallel strips of `rows`, cut into tiles of `columns` if that is given.

    The stages named in `stored` are computed once for a tile, or with `fold`, row by row into
    that many line buffers. `unroll` rows are computed together. `channels` are "outer" to all,
    or "inner". Stored stages have `inner` lanes, if that is given.
    """
    out = g["out"]
    out.split(y, strip, y, rows).split(y, y, yi, unroll).unroll(yi)
    out.split(x, xo, x, min(columns or g.size[0], g.size[0]))
    out.split(x, x, xi, lanes).vectorize(xi)
    if out.dimensions() == 2:
        out.reorder(xi, yi, x, y, xo, strip)
    elif channels == "inner":
        out.reorder(xi, c, yi, x, y, xo, strip).unroll(c)
    else:
        out.reorder(xi, yi, x, y, xo, strip, c).fuse(strip, c, strip)
    out.parallel(strip)
    for name in stored.split():
        name, _, place = name.partition("@")
        stage = g[name]
        across, down = stage.args()[:2]
        stage.vectorize(across, inner or lanes, ROUND_UP)
        if "padded" not in name:
            stage.align_bounds(across, inner or lanes)
        if place == "row":
            stage.compute_at(out, y).hoist_storage(out, xo)
        elif fold:
            stage.store_at(out, xo).compute_at(out, y).fold_storage(down, fold)
        else:
            stage.compute_at(out, xo)


def together(g, *, fused, **knobs):
    """`strips`, with each group of `fused`, as in "a+b c+d", in one loop."""
    strips(g, **knobs)
    for first, *others in (group.split("+") for group in fused.split()):
        for other in others:
            g[other].compute_with(g[first], x)


def chain(g, *, lanes, rows, unroll, stored):
    """Parallel strips, in which each stage is computed whole. The `stored` stages keep a row of
    their first pass."""
    out = g["stage7"].split(y, strip, y, rows).parallel(strip)
    out.vectorize(x, lanes).split(y, y, yi, unroll).unroll(yi).reorder(yi, x, y)
    padded = g["padded"].compute_at(out, strip)
    padded.vectorize(padded.args()[0], lanes).align_storage(padded.args()[0], lanes)
    for index in range(7):
        stage = g[f"stage{index}"].compute_at(out, strip).align_storage(x, lanes)
        stage.vectorize(x, lanes).split(y, y, yi, unroll, ROUND_UP).unroll(yi).reorder(yi, x, y)
        for margin in range(stage.num_update_definitions()):
            stage.update(margin).unscheduled()
    for index in stored:
        g[f"down{index}"].compute_at(g[f"stage{index}"], y).hoist_storage(out, strip)
        g[f"down{index}"].vectorize(x, lanes, ROUND_UP)


def sum_of_bands(g, *, lanes, at_once):
    partial, columns, lane = g["partial"], g["columns"], hl.Var("lane")
    across, channel = partial.rvars(0)
    outer, inner = hl.RVar("outer"), hl.RVar("inner")
    partial.update().split(across, outer, inner, lanes)
    vector = partial.update().rfactor(inner, lane)
    partial.compute_root().update().parallel(y)
    vector.compute_at(partial, y).vectorize(lane).update().reorder(lane, outer, channel)
    vector.update().vectorize(lane)
    (down,) = columns.rvars(0)
    columns.compute_at(vector, channel).vectorize(x, lanes)
    rows = hl.RVar("rows")
    columns.update().split(down, down, rows, at_once).split(x, x, xi, lanes)
    columns.update().reorder(xi, rows, x, down).vectorize(xi).unroll(rows)


def _histogram(g, ways):
    """`ways` tables take the pixels in turn, so that equal neighbours do not wait."""
    partial, way = g["partial"], hl.Var("way")
    across, down = partial.rvars(0)
    outer, inner = hl.RVar("outer"), hl.RVar("inner")
    tables = partial.update().split(across, outer, inner, ways).rfactor(inner, way)
    partial.compute_root().vectorize(x, 16)
    partial.update().reorder(x, inner, y).vectorize(x, 16).parallel(y)
    tables.compute_at(partial, y).vectorize(x, 16).align_storage(x, 272)
    tables.update().reorder(way, outer, down).unroll(way)
    g["bins"].compute_root().vectorize(x, 16).update().vectorize(x, 16)


def equalise(g, *, ways, lanes, rows, unroll):
    _histogram(g, ways)
    g["below"].compute_root().update().unscheduled()
    g["table"].compute_root()
    g["out"].split(y, strip, y, rows).parallel(strip).split(x, x, xi, lanes * unroll)
    if lanes > 1:
        g["out"].vectorize(xi, lanes)
    g["out"].unroll(xi)


def _load_turned(block, consumer):
    """Transposes each block in registers."""
    block.compute_at(consumer, x).vectorize(x).unroll(y)
    block.in_().compute_at(consumer, x).reorder_storage(y, x, c).vectorize(x).unroll(y)


def recursive(g, *, columns, rows, block, back):
    """Down and up in strips of `columns`; then the same in strips of `rows`, which are turned by
    `block` on the way in and by `back` on the way out."""
    out, turned, first, second = g["out"], g["turned"], g["columns"], g["rows"]
    out.split(y, strip, y, rows).vectorize(x, 64).fuse(strip, c, strip).parallel(strip)
    lines = g["bytes"].in_(out).compute_at(out, strip).reorder_storage(y, x, c)
    lines.align_storage(y, 64 * 67).tile(y, x, yi, xi, *back).vectorize(yi).unroll(xi)
    lines.reorder(yi, xi, x, y)
    g["bytes"].compute_at(lines, x).vectorize(x).unroll(y)
    g["bytes"].in_(lines).compute_at(lines, x).reorder_storage(y, x, c).vectorize(x).unroll(y)
    second.compute_at(out, strip)

    turned.compute_root().split(y, strip, y, columns).fuse(strip, c, strip).parallel(strip)
    turned.tile(x, y, xi, yi, *block).vectorize(xi).unroll(yi)
    _load_turned(first.compute_at(turned, strip).in_(turned), turned)
    for stage in (first, second):
        for index in range(3):
            update = stage.update(index).split(x, x, xi, 16).vectorize(xi).unroll(x)
            update.reorder(xi, x, *stage.rvars(index))


def blend(g, *, lanes, rows, columns, sliding, unroll):
    """No whole image: a tile computes all that it needs of each level, channel by channel. The
    first pass of each enlargement slides down it, as do the sums of the `sliding` finest levels."""
    out = g["out"].tile(x, y, xo, yo, x, y, min(columns, g.size[0]), rows).reorder(x, y, c, xo, yo)
    out.fuse(xo, yo, strip).parallel(strip).vectorize(x, lanes)
    finer = out.split(y, y, yi, unroll).unroll(yi).reorder(yi, x, y)
    for level in (1, 2, 3):
        for name in (f"{image}{level}" for image in "abw"):
            coarse = g[name].compute_at(out, strip if name[0] == "w" else c)
            coarse.align_bounds(x, lanes).vectorize(x, lanes).hoist_storage(out, strip)
            g[f"{name}_rows"].compute_at(coarse, y).hoist_storage(out, strip)
            g[f"{name}_rows"].vectorize(x, lanes, ROUND_UP)
        for name in ("a", "b", "sum"):
            across = g[f"{name}{level}_across"].align_bounds(x, 2 * lanes)
            across.split(x, x, xi, 2).unroll(xi).vectorize(x, lanes)
            across.store_at(out, c).compute_at(finer, y).fold_storage(y, 4)
        total = g[f"sum{level}"].align_bounds(x, lanes).vectorize(x, lanes)
        if level <= sliding:
            total.store_at(out, c).compute_at(finer, y).fold_storage(y, 4)
        else:
            finer = total.compute_at(out, c).align_bounds(y, 2).split(y, y, yi, 2).unroll(yi)
            finer.reorder(yi, x, y)
