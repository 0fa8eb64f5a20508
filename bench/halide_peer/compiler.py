"""One variant of a pipeline to a shared object. `library` runs this, with a pickled job."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import halide as hl

from halide_peer import algorithms, schedules
from halide_peer.graph import Graph, Image

PATIENCE = 300  # seconds of CPU time
_TYPES = {"uint8": hl.UInt(8), "uint16": hl.UInt(16)}


def _load_scheduler(name):
    (plugin,) = Path(hl.__file__).parent.glob(f"lib*/libautoschedule_{name.lower()}.*")
    hl.load_plugin(str(plugin))


def _link(write_object, library, *more):
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        code, linked = Path(folder, "code.o"), Path(folder, "code.so")
        write_object(str(code))
        late = ["-undefined", "dynamic_lookup"] if os.uname().sysname == "Darwin" else []
        subprocess.run(["c++", "-shared", *late, *more, code, "-o", linked], check=True)
        linked.rename(library)


def compile_runtime(library):
    """All variants share it, and so one pool of threads."""
    hooks = ["-std=c++17", "-O2", "-fPIC", "-pthread", Path(__file__).with_name("runtime.cpp")]
    _link(lambda to: hl.compile_standalone_runtime(to, hl.get_host_target()), library, *hooks)


def compile_variant(library, variant, layouts):
    """`layouts` has the type, extents and strides of each input and of the output, in Halide's
    order. They become constants, and the estimates."""
    sources = [hl.ImageParam(_TYPES[dtype], len(extents)) for dtype, extents, _ in layouts[:-1]]
    orders = [variant.order_of(each.dimensions()) for each in sources]
    size = tuple(layouts[0][1][orders[0].index(axis)] for axis in "xy")
    graph = Graph(variant.order, size)
    images = [
        Image(hl.Func(each), order, size) for each, order in zip(sources, orders, strict=True)
    ]
    out = getattr(algorithms, variant.algorithm)(graph, *images)
    for port, (_, extents, strides) in zip((*sources, out.output_buffer()), layouts, strict=True):
        for index, (extent, stride) in enumerate(zip(extents, strides, strict=True)):
            port.dim(index).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
    for var, extent in zip(out.args(), layouts[-1][1], strict=True):
        out.set_estimate(var, 0, extent).bound(var, 0, extent)

    pipeline, target = hl.Pipeline(out), hl.get_host_target()
    if variant.is_by_hand:
        getattr(schedules, variant.scheduler)(graph, **variant.knobs)
    else:
        _load_scheduler(variant.scheduler)
        knobs = {name: str(value) for name, value in variant.knobs.items()}
        pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(variant.scheduler, knobs))
    for feature in (hl.TargetFeature.NoRuntime, hl.TargetFeature.NoBoundsQuery):
        target = target.with_feature(feature)
    _link(lambda to: pipeline.compile_to_object(to, sources, "pipeline", target), library)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    job, library, arguments = pickle.load(sys.stdin.buffer)
    globals()[job](library, *arguments)
