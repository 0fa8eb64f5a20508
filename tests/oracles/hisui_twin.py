"""Hisui's interpreter as the twin of its native code."""

from dataclasses import replace

import numpy as np

from hisui.driver.attempts import Attempts
from hisui.driver.passes import ANALYSE, run_passes
from hisui.driver.specialise import lower_for_arguments
from hisui.ir.interpreter import interpret
from hisui.ir.printer import show
from hisui.program import definition_of


def lowered_parts(function, arguments):
    """Return a public function's IR, or that of each step of a stream function."""
    return lower_for_arguments(definition_of(function), arguments)


def machine_values(function, arguments):
    """Return a public function's arguments as the interpreter takes them."""
    return list(map(_to_machine, *definition_of(function).prepare(arguments)))


def _to_machine(port, value):
    if port.kind == "number":
        return np.dtype(port.dtype).type(value).item()
    if port.axes > 2:
        return value.reshape(*value.shape[: port.axes], port.channels)
    return np.atleast_3d(value if value.ndim > 1 else value[None])


def _from_machine(port, value):
    if port.axes > 2:
        return value[..., 0] if port.channels == 1 else value
    rank = port.native()[1]
    return value if rank in (0, 3) else value[:, :, 0] if rank == 2 else value.ravel()


class InterpretedKernel:
    """A kernel that needs no compiler, and checks every promise in the IR."""

    def __init__(self, lowered, ports):
        self.function, self.ports = lowered.function, ports
        self.outputs, self.streams = list(lowered.outputs), list(lowered.streams)

    def call(self, arguments, destinations=()):
        values = [_to_machine(*pair) for pair in zip(self.ports, arguments, strict=True)]
        found = iter(interpret(self.function, values))
        outputs = [_from_machine(port, next(found)) for port in self.outputs if port]
        return outputs + [(n, _from_machine(self.streams[n][1], item)) for n, item in found]

    def call_many(self, calls):
        return [self.call(each) for each in calls]


class InterpreterTarget:
    """The smallest target: its schedule is the unoptimised IR, which it interprets."""

    def __init__(self, options):
        self.options = options

    def schedule(self, parts):
        return [each.function for each in parts]

    def emit(self, schedule, *, as_ir=False):
        return "\n".join(map(show, schedule))

    def explain(self, schedule, name, arguments):
        return f"{name} is interpreted, in {len(schedule)} part(s)"

    def build(self, lowered, signature, ports, name):
        return {f"{name}.ir": show(lowered.function).encode}

    def load(self, key, lower, ports):
        return InterpretedKernel(lower(), ports)

    def upload(self, port, frame):
        return frame


def interpreted(function, *arguments):
    """The function's results as a list, from the unoptimised IR."""
    definition = definition_of(function)
    ports, values = definition.prepare(arguments)
    return InterpretedKernel(definition.lower(ports), ports).call(values)


def narrowed(function, *arguments):
    """The same from the IR with its widths chosen, which falls back on wider as a kernel does."""
    ports, values = definition_of(function).prepare(arguments)

    def kernel(lowered):
        short = replace(lowered, function=run_passes(lowered.function, ANALYSE).function)
        return Attempts(InterpretedKernel(short, ports), lambda: kernel(lowered.next_attempt()))

    return kernel(definition_of(function).lower(ports)).call(values)


def assert_same_bits(found, expected, note=None):
    """Any NaN equals any other: processors differ in their signs and payloads."""
    found = list(found) if isinstance(found, tuple) else [found]
    expected = expected if isinstance(expected, tuple | list) else [expected]
    assert len(found) == len(expected)
    for index, pair in enumerate(zip(found, expected, strict=True)):
        a, b = map(np.asarray, pair)
        assert a.shape == b.shape and (a.dtype == b.dtype or not a.ndim), (index, note)
        same = (a == b) & (np.signbit(a) == np.signbit(b)) | (a != a) & (b != b)
        assert same.all(), (index, np.argwhere(~same)[:3], a[~same][:3], b[~same][:3], note)
