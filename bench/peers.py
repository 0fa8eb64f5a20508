"""The workloads in Halide and OpenCV, and the limit that memory sets. Each result is checked."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from workloads import EDGE, medians

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
SCHEDULERS = ("Mullapudi2016", "Adams2019", "Li2018")


@cache
def halide():
    import halide as hl

    for name in SCHEDULERS:
        (plugin,) = Path(hl.__file__).parent.glob(f"lib*/libautoschedule_{name.lower()}.*")
        hl.load_plugin(str(plugin))
    return hl


def _algorithm(name, source, order):
    """`order` names the input's dimensions, innermost first."""
    hl = halide()
    at = {axis: hl.Var(axis) for axis in order}
    clamped = hl.BoundaryConditions.repeat_edge(
        source,
        [
            (0, source.dim(i).extent()) if axis != "c" else (hl.Expr(), hl.Expr())
            for i, axis in enumerate(order)
        ],
    )

    def pixel(image, dx=0, dy=0, c=None, kind=hl.Int(16)):  # noqa: B008
        place = {"x": at["x"] + dx, "y": at["y"] + dy, "c": at.get("c") if c is None else c}
        return hl.cast(kind, image[tuple(place[axis] for axis in order)])

    out, here, wide = hl.Func(name), tuple(at.values()), hl.UInt(16)
    if name == "grayscale":
        out[here] = hl.cast(hl.UInt(8), sum(pixel(source, c=c, kind=wide) for c in range(3)) / 3)
    elif name == "blur":  # in two stages, as Halide's own blur is
        across = hl.Func("across")
        across[here] = sum(pixel(clamped, dx, kind=wide) for dx in (-1, 0, 1))
        out[here] = hl.cast(
            hl.UInt(8), sum(pixel(across, 0, dy, kind=wide) for dy in (-1, 0, 1)) / 9
        )
    elif name == "sobel":
        taps = ((-1, 1), (0, 2), (1, 1))
        gx = sum(w * (pixel(clamped, 1, d) - pixel(clamped, -1, d)) for d, w in taps)
        gy = sum(w * (pixel(clamped, d, 1) - pixel(clamped, d, -1)) for d, w in taps)
        out[here] = hl.cast(hl.UInt(8), hl.min(hl.abs(gx) + hl.abs(gy), 255))
    else:  # as the paper's Figure 12(b) has it
        domain = hl.RDom([(0, source.dim(i).extent()) for i in range(len(order))])
        value = source[tuple(domain[i] for i in range(len(order)))]
        out[at["x"]] = hl.cast(hl.Int(64 if name == "sum" else 32), 0)
        if name == "sum":
            out[at["x"]] += hl.cast(hl.Int(64), value)
        else:
            out[hl.cast(hl.Int(32), value)] += 1
    return out


def _halide_runner(name, scheduler, order, image, wanted):
    hl = halide()

    def as_buffer(array):
        return hl.Buffer(array.transpose(2, 0, 1) if order == "xyc" and array.ndim == 3 else array)

    result = (
        np.zeros_like(image)
        if np.ndim(wanted) > 1
        else np.zeros(np.size(wanted), np.int64 if name == "sum" else np.int32)
    )
    buffers = as_buffer(image), as_buffer(result)
    source = hl.ImageParam(hl.UInt(8), image.ndim)
    out = _algorithm(name, source, order)
    for port, buffer in zip((source, out.output_buffer()), buffers, strict=True):
        for index in range(buffer.dimensions()):
            actual = buffer.dim(index)
            port.dim(index).set_bounds(0, actual.extent()).set_stride(actual.stride())
            port.dim(index).set_estimate(0, actual.extent())
    out.set_estimates([(0, buffers[1].dim(i).extent()) for i in range(buffers[1].dimensions())])
    pipeline, target = hl.Pipeline(out), hl.get_host_target()
    pipeline.apply_autoscheduler(
        target, hl.AutoschedulerParams(scheduler, {"parallelism": str(CORES)})
    )
    compiled = pipeline.compile_to_callable([source], target)
    compiled(*buffers)
    assert np.array_equal(result.ravel(), np.ravel(wanted)), (name, scheduler, order)
    return lambda keep=(image, result): compiled(*buffers)


def best_halide(name, image, wanted, planar=False):
    """The fastest autoscheduler's call, and its name. NumPy's layout is offered in both orders."""
    if planar:
        image = np.ascontiguousarray(image.transpose(2, 0, 1)).transpose(1, 2, 0)
    orders = ["xy"] if image.ndim == 2 else ["xyc"] if planar else ["xyc", "cxy"]
    runners = {
        (each, order): _halide_runner(name, each, order, image, wanted)
        for each in SCHEDULERS
        for order in orders
    }
    times = medians(runners, rounds=1, seconds=0.03)
    best = min(times, key=times.get)
    return runners[best], best[0]


def best_opencv(name, image, wanted):
    """OpenCV rounds where the others truncate, so its means may be one higher."""
    out, grey = np.zeros_like(image), np.zeros(image.shape[:2], np.uint8)
    gx, gy = np.zeros((2, *image.shape[:2]), np.int16)
    third = np.full((3, 3), 1 / 3, np.float32)

    def sobel():
        cv2.spatialGradient(image, gx, gy, 3, cv2.BORDER_REPLICATE)
        return cv2.add(cv2.convertScaleAbs(gx, out), cv2.convertScaleAbs(gy, grey), out)

    ways = {
        "grayscale": [
            lambda: cv2.transform(image, third, out),
            lambda: cv2.cvtColor(cv2.transform(image, third[:1], grey), cv2.COLOR_GRAY2RGB, out),
        ],
        "blur": [
            lambda: cv2.blur(image, (3, 3), out, **EDGE),
            lambda: cv2.filter2D(image, -1, third / 3, out, **EDGE),
        ],
        "sum": [lambda: sum(cv2.sumElems(image)), lambda: cv2.norm(image, cv2.NORM_L1)],
        "sobel": [sobel],
        "histogram": [lambda: cv2.calcHist([image], [0], None, [256], [0, 256]).ravel()],
    }[name]
    cv2.setNumThreads(CORES)
    for way in ways:
        assert abs(np.asarray(way(), float) - wanted).max() <= (name in ("grayscale", "blur"))
    times = medians(dict(enumerate(ways)), rounds=1)
    return ways[min(times, key=times.get)]


def memory_limit(image, writes):
    """A threaded copy of the image, or a threaded read."""
    workers, parts = ThreadPoolExecutor(CORES), np.array_split(image, CORES)
    copies = np.array_split(np.zeros_like(image), CORES)
    if writes:
        return lambda: list(workers.map(np.copyto, copies, parts))
    return lambda: list(workers.map(np.max, parts))
