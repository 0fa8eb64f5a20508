"""The pipelines on Halide's OpenCL back end, under plain tiled schedules.

Each stored function is one kernel, with a work-item for each pixel and `gpu_tile` over them. The
rest are inlined. Images are planar, which Halide prefers.
"""

import ctypes
import hashlib
import importlib.metadata
import sys

import halide as hl

from halide_peer import algorithms, library, variants
from halide_peer.compiler import _TYPES, _link
from halide_peer.graph import Graph, Image, x, y

TILES = ((32, 8), (128, 2))
_LEVELS = "a1 a2 a3 b1 b2 b3 w1 w2 w3 sum1 sum2 sum3"
# For each pipeline its algorithm, and the choices of what is stored besides the output.
CHOICES = {
    "grayscale": ("grayscale", [""]),
    "blur": ("blur", ["", "down"]),
    "sum": ("sum_by_rows", ["partial"]),
    "sobel": ("sobel", ["", "smooth slope"]),
    "gaussian": ("gaussian", ["", "down"]),
    "median": ("median", ["", "low mid high"]),
    "equalise": ("equalise_by_bands", ["partial bins"]),
    "unsharp": ("unsharp", ["luma", "luma down"]),
    "harris": ("harris", ["luma gx gy", "gx gy"]),
    "chain": ("chain", [" ".join(f"stage{k}" for k in range(7))]),
    "recursive": ("recursive_in_place", ["columns rows"]),
    "blend": (
        "blend",
        [_LEVELS, _LEVELS + "".join(f" {each}{k}_rows" for each in "abw" for k in (1, 2, 3))],
    ),
}
_DIRTY_ON_HOST = 1


class _Graph(Graph):
    def define(self, name, value, order, size=None):
        """In `blend`, the sums of a white mask's weights do not fit in 16 bits."""
        if name in ("w1", "w2", "w3"):
            total = algorithms._binomial(lambda d: hl.i32(self[f"{name}_rows"][2 * x + d, y]))
            value = hl.i16((total + 128) >> 8)
        return super().define(name, value, order, size)


def ways(name):
    algorithm, stored = CHOICES[name]
    knobs = ({"stored": each, "tile": tile} for each in stored for tile in TILES)
    return [variants.Variant(algorithm, "tiled", each) for each in knobs]


def _tile(stage, free, tile):
    """`free` are the variables that the stage does not reduce over."""
    outer, inner = ([hl.Var(f"{axis}{kind}") for axis in "xy"] for kind in "oi")
    named = {var.name(): var for var in free}
    axes, guard = [named[axis] for axis in "xy" if axis in named], hl.TailStrategy.GuardWithIf
    if "c" in named:
        stage.reorder(named["c"], *axes).unroll(named["c"])
    if len(axes) == 2:
        stage.gpu_tile(*axes, *outer, *inner, *tile, guard)
    elif axes:
        stage.gpu_tile(axes[0], outer[0], inner[0], tile[0] // 4, guard)
    else:
        stage.gpu_single_thread()


def _schedule(graph, out, stored, tile):
    for func in [*(graph[name] for name in stored.split()), out]:
        _tile(func.compute_root(), func.args(), tile)
        for index in range(func.num_update_definitions()):
            places = zip(func.args(), func.update_args(index), strict=True)
            free = [var for var, place in places if str(place) == str(hl.Expr(var))]
            _tile(func.update(index), free, tile)
    for name in graph.funcs.keys() & {"below", "table"}:  # 256 entries, on the host
        graph[name].compute_root()


def _compile(variant, arrays, path):
    size = arrays[0].shape[:2]
    sources = [hl.ImageParam(_TYPES[each.dtype.name], each.ndim) for each in arrays[:-1]]
    images = [Image(hl.Func(each), variant.order_of(each.dimensions()), size) for each in sources]
    out = getattr(algorithms, variant.algorithm)(graph := _Graph(variant.order, size), *images)
    for port, array in zip((*sources, out.output_buffer()), arrays, strict=True):
        for index, (extent, stride) in enumerate(zip(array.shape, array.strides, strict=True)):
            port.dim(index).set_bounds(0, extent).set_stride(stride // array.itemsize)
    for var, extent in zip(out.args(), arrays[-1].shape, strict=True):
        out.bound(var, 0, extent)
    _schedule(graph, out, **variant.knobs)
    target = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL)
    own_runtime = ["-Wl,-Bsymbolic"] if sys.platform == "linux" else []
    _link(lambda to: out.compile_to_object(to, sources, "pipeline", target), path, *own_runtime)


class Call:
    """Halide keeps its buffers on the device between calls. A call fetches the result; with
    `sends`, it first sends the inputs again."""

    def __init__(self, variant, inputs, output):
        arrays = [variants.laid_out(each, planar=True) for each in (*inputs, output)]
        self.result, arrays = arrays[-1], list(map(variant.for_halide, arrays))
        code = [library._code(each) for each in ("graph", "algorithms", "opencl")]
        facts = variant, [each.shape for each in arrays], code, importlib.metadata.version("halide")
        path = library.FOLDER / f"opencl-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}.so"
        if not path.exists():
            library.FOLDER.mkdir(parents=True, exist_ok=True)
            _compile(variant, arrays, path)
        self._code, self._buffers = ctypes.CDLL(str(path)), list(map(library._buffer, arrays))
        self._code.halide_reuse_device_allocations(None, True)
        self(sends=True)

    def __call__(self, sends=False):
        for each in self._buffers[:-1] if sends else ():
            each.contents.flags |= _DIRTY_ON_HOST
        assert self._code.pipeline(*self._buffers) == 0
        assert self._code.halide_copy_to_host(None, self._buffers[-1]) == 0

    def close(self):
        for each in self._buffers:
            self._code.halide_device_free(None, each)
        self._code.halide_reuse_device_allocations(None, False)
