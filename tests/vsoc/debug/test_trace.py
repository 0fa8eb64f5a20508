import sys

import numpy as np
import pytest
from helpers import chip_for, programmed
from PIL import Image
from vcd.reader import TokenKind, tokenize

from vsoc import Error, adc, pe, readout, simd
from vsoc.debug import timeline, watch
from vsoc.isa.table import ASIPS

SCENE = np.random.default_rng(5).integers(0, 256, (16, 300), np.uint8)


@simd.assign()
def invert():
    pe.pixel = 255 - pe.pixel


@readout.assign()
def signal_end():
    readout.gpio_out(6)


def traced(detail=False, converter=adc.sar, **changes):
    skeleton = programmed(chip_for(SCENE, **changes), converter, invert, RESULT=signal_end)
    skeleton.chip.wait(1e-6)
    with skeleton.chip.trace(detail=detail) as trace:
        return trace, skeleton.acquire()


def by_cycle(trace, signal):
    cycles, values = trace.changes(signal)
    return values[np.searchsorted(cycles, np.arange(trace.start, trace.end), "right") - 1]


@pytest.mark.parametrize("changes", [{}, {"readout_divider": 2, "pardout_divider": 5}])
@pytest.mark.parametrize("converter", [adc.sar, adc.single_slope])
def test_the_signals_agree_with_an_untraced_frame(converter, changes):
    trace, frame = traced(True, converter, **changes)
    plain = programmed(chip_for(SCENE, **changes), converter, invert, RESULT=signal_end)
    plain.chip.wait(1e-6)
    assert plain.acquire().stats == frame.stats
    assert (trace.start, trace.end) == (100, 100 + frame.stats.cycles)
    for asip in ASIPS:
        assert np.sum(by_cycle(trace, f"{asip}.state") > 2) == frame.stats.stalls[asip]

    data, counts = by_cycle(trace, "pardout.data"), by_cycle(trace, "pardout.words")
    words = np.stack([data, data >> 16], axis=1)[np.arange(2) < counts[:, None]]
    assert np.array_equal(words.astype(np.uint16).view(np.uint8), 255 - SCENE.ravel())

    pulses = trace.changes("matrix.pulse")[0] - trace.start
    assert by_cycle(trace, "matrix.row")[pulses].tolist() == list(range(16))
    assert not by_cycle(trace, "simd.converting")[pulses].any()
    assert trace.changes("simd.converting")[1].sum() == len(trace.changes("simd.latch")[0]) == 16
    cycles, members = trace.changes("simd.sync")
    assert np.array_equal(cycles[members == 0b110], trace.changes("readout.sync")[0])
    assert np.sum(trace.changes("simd.line")[1] == invert.__code__.co_firstlineno + 2) == 16
    assert trace.changes("gpio.outputs")[1].tolist() == [0, 6]


def read_vcd(path):
    names, changes, time = {}, {}, None
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.data.ident
            elif token.kind is TokenKind.VAR:
                names[token.data.id_code] = f"{scope}.{token.data.reference}"
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                value = token.data.value
                changes.setdefault(names[token.data.id_code], []).append((time, value))
    return changes


@pytest.mark.parametrize(("clock_hz", "unit", "period"), [(100e6, "ns", 10), (400e6, "ps", 2500)])
def test_a_vcd_file_holds_every_change(tmp_path, clock_hz, unit, period):
    trace, _ = traced(True, clock_hz=clock_hz)
    trace.save(tmp_path / "a.vcd")
    assert f"$timescale 1 {unit} $end" in (tmp_path / "a.vcd").read_text()
    changes = read_vcd(tmp_path / "a.vcd")
    for name in trace.signals:
        cycles, values = trace.changes(name)
        known = [(time, int(value)) for time, value in changes.get(name, []) if value != "x"]
        assert [time for time, _ in known] == (cycles * period).tolist(), name
        if not name.endswith((".sync", ".top")):
            assert [value for _, value in known] == values.tolist(), name

    trace.save(tmp_path / "part.vcd", start=5000, end=5100)
    states = read_vcd(tmp_path / "part.vcd")["simd.state"]
    assert states[0] == (5000 * period, by_cycle(trace, "simd.state")[5000 - trace.start])
    assert states[-1][0] <= 5100 * period


def test_the_timeline_s_areas_are_the_stalls(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "_MAX_BINS", 20)
    trace, frame = traced()
    whole, close_up = trace.plot().axes
    areas = (a.get_data() for a in whole.patches if a.get_label().startswith("waits"))
    area = sum(np.diff(edges) @ (floor - top) for top, edges, floor in areas)
    assert area / 0.6 == pytest.approx(sum(frame.stats.stalls.values()))
    (pulses,) = (each for each in close_up.lines if each.get_label() == "read pulse")
    assert 3 <= len(pulses.get_xdata()) <= 4
    trace.save(tmp_path / "a.png", start=4000, end=5000)
    with Image.open(tmp_path / "a.png") as picture:
        assert (0, 114, 178, 255) in {colour for _, colour in picture.getcolors(100_000)}


def test_a_full_trace_is_not_taken_for_the_whole(monkeypatch, tmp_path):
    whole, _ = traced()
    monkeypatch.setattr(watch, "MAX_CHANGES", 100)
    trace, frame = traced()
    assert np.array_equal(frame.image, 255 - SCENE)
    assert 4096 < trace.end < frame.stats.cycles
    with pytest.raises(Error, match=f"the trace is full(.|\n)*end={trace.end}"):
        trace.save(tmp_path / "a.vcd")
    with pytest.raises(Error, match="the trace is full"):
        trace.changes("matrix.row", end=trace.end + 1)
    assert trace.signals == whole.signals and not (tmp_path / "a.vcd").exists()
    found, wanted = (each.changes("matrix.state", end=trace.end) for each in (trace, whole))
    assert len(found[0]) and np.array_equal(found, wanted)


def test_an_empty_trace_and_mistakes(chip, tmp_path, monkeypatch):
    with chip.trace() as trace, pytest.raises(Error, match="traced already"), chip.trace():
        pass
    trace.save(tmp_path / "a.vcd")
    assert read_vcd(tmp_path / "a.vcd")["simd.state"] == [(0, 0)]
    assert len(trace.plot().axes) == 1
    with pytest.raises(Error, match=r"(?s)no signal 'simd.pc'.*detail=True"):
        trace.changes("simd.pc")
    with pytest.raises(Error, match="none from 5 to 9"):
        trace.save(tmp_path / "b.vcd", start=5, end=9)
    with pytest.raises(Error, match=r"b\.txt' is none"):
        trace.save(tmp_path / "b.txt")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(Error, match="needs matplotlib"):
        trace.save(tmp_path / "b.png")
    assert [each.name for each in tmp_path.iterdir()] == ["a.vcd"]
