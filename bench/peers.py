"""Each peer at its best: all its ways of running a workload are checked, and then they race."""

import importlib.util
import json
import time

import cv2
import numpy as np
import opencv_peer
from halide_peer import library, variants
from workloads import KEPT, THREADS, medians

HAS_HALIDE = importlib.util.find_spec("halide") is not None
AUTOMATIC, INTERLEAVED, BY_HAND, OPENCV = "Halide", "Halide, interleaved", "By hand", "OpenCV"


def _check(result, wanted, tolerance, label):
    if not np.array_equal(result, wanted):
        error = (np.maximum(result, wanted) - np.minimum(result, wanted)).max()
        assert error <= tolerance, f"{label} is wrong by {error}"


def _fastest(runners):
    """Those that take thrice the best time drop out at once."""
    first = {}
    for key, run in runners.items():
        run()
        start = time.perf_counter()
        run()
        first[key] = time.perf_counter() - start
    field = {key: runners[key] for key in first if first[key] < 3 * min(first.values())}
    times = medians(field, rounds=2, seconds=0.01)
    times = medians({key: field[key] for key in sorted(times, key=times.get)[:3]}, 5, 0.02)
    return min(times, key=times.get)


class _Halide:
    def __init__(self, workload):
        self.workload, arrays = workload, [*workload.inputs, workload.output()]
        self.arrays = {
            planar: [variants.laid_out(each, planar) for each in arrays] for planar in (False, True)
        }
        self.wanted = {False: workload.wanted, True: variants.laid_out(workload.wanted, True)}
        self.calls = {}

    def checked(self, variant):
        """Its call; None if an autoscheduler gives up or writes a program that stops."""
        if str(variant) not in self.calls:
            self.calls[str(variant)] = call = self._working(variant)
            assert call or not variant.is_by_hand, variant
        return self.calls[str(variant)]

    def _working(self, variant):
        arrays = self.arrays[variant.planar]
        try:
            call = library.compiled(variant, arrays)
        except library.Refused as reason:
            print(f"{variant} does not compile: {reason}")
            return None
        arrays[-1][...] = 0
        if call() != 0:
            return None
        _check(arrays[-1], self.wanted[variant.planar], self.workload.tolerance, variant)
        return call

    def fields(self):
        workload, is_colour = self.workload, self.workload.inputs[0].ndim == 3
        automatic = variants.automatic(workload.name, is_colour=is_colour, cores=THREADS)
        fields = {AUTOMATIC: automatic}
        if is_colour:
            fields[INTERLEAVED] = [each for each in automatic if not each.planar]
        if not workload.paper:
            fields[BY_HAND] = variants.BY_HAND[workload.name]
        return {peer: {str(each): each for each in field} for peer, field in fields.items()}


def _opencv(workload):
    cv2.setNumThreads(THREADS)
    ways = opencv_peer.WAYS[workload.name](*workload.inputs, workload.output())
    tolerance = workload.tolerance or workload.name in opencv_peer.ROUNDS
    for way in ways:
        _check(way(), getattr(way, "wanted", workload.wanted), tolerance, "OpenCV")
    return {f"way {number}": way for number, way in enumerate(ways, 1)}


def best(workload, *, remembered=False):
    """For each peer, its call and what that is. With `remembered`, the last winners do not have to
    race again."""
    record = KEPT / f"{workload.label}{'-paper' * workload.paper}.json"
    winners = json.loads(record.read_text()) if remembered and record.exists() else {}
    calls = {}

    def choose(peer, field, prepare):
        if winners.get(peer) not in field:
            ready = {label: prepare(each) for label, each in field.items()}
            winners[peer] = _fastest({label: call for label, call in ready.items() if call})
        calls[peer] = prepare(field[winners[peer]])

    if HAS_HALIDE:
        halide = _Halide(workload)
        for peer, field in halide.fields().items():
            choose(peer, field, halide.checked)
    if workload.name in opencv_peer.WAYS:
        choose(OPENCV, _opencv(workload), lambda way: way)
    record.write_text(json.dumps(winners))
    return calls, winners
