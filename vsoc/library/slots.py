"""What fills a skeleton's slots, as its code on the chip sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vsoc.support.diagnostics import Error
from vsoc.translate.analysis import Analysis
from vsoc.translate.convert import require_assigned
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.front.calls import bind
from vsoc.translate.front.values import Host
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.pe import pe
from vsoc.translate.types import I16, U8, U16


class SkeletonError(Error):
    """A skeleton is used wrongly."""


@dataclass(frozen=True)
class Slot:
    asip: str
    mandatory: bool = False
    offers_row: bool = False
    """Whether its function may take the row's number."""


@dataclass(frozen=True, eq=False)
class Filling:
    function: Callable[..., Any]
    takes_row: bool


def _run(filling: Filling, y: int = 0) -> Any:
    """Through this function a macro, too, has code that can be looked at."""
    if filling.takes_row:
        return filling.function(y)
    return filling.function()


run_on_matrix = matrix.assign()(_run)
run_on_simd = simd.assign()(_run)
run_on_readout = readout.assign()(_run)
_RUNNERS = {"matrix": run_on_matrix, "simd": run_on_simd, "readout": run_on_readout}


class Slots:
    """Looks at the fillings before the skeleton is translated around them.

    `slots[name]` is a Filling or None. The ADC's result, if it has one, decides pe.pixel's type.
    """

    def __init__(self, slots: Mapping[str, Slot], fillings: Mapping[str, Filling]) -> None:
        self.analysis = Analysis()
        self._fillings = fillings
        self._entries = {name: _runner(slots[name], each) for name, each in fillings.items()}
        result = self.analysis.result_type(self._entries["ADC"]) if "ADC" in fillings else None
        self.adc_has_result = result is not None
        if result and result.weak:
            ends = result.bounds or result.range
            result = next((each for each in (U8, U16) if each.holds_all(ends)), I16)
        self.analysis.set_pixel(result if result and result.per_column else U8)
        self.pixel = self.analysis.pixel
        self.emits = bool(self.analysis.acts(self._entries.values(), "emit"))
        for name, entry in self._entries.items():
            if name != "ADC" and (kind := self.analysis.result_type(entry)) and kind.per_column:
                own = entry_of(fillings[name].function)
                raise SkeletonError(
                    f"the slot '{name}' has no use for the PE value that its function returns",
                    own.span if own else None,
                    hint="assign it to pe.pixel, or pass it to pe.emit()",
                )

    def __getitem__(self, name: str) -> Filling | None:
        return self._fillings.get(name)

    def refuse_bursts(self) -> None:
        """Where the host must tell the words apart, each must come from `readout.send`."""
        for name in ("out.bytes", "out.words", "out.flags", "out.sparse"):
            for burst in self.analysis.acts(self._entries.values(), name):
                raise SkeletonError(
                    "the host could not tell this burst from what pe.emit() or a 32-bit "
                    "readout.send() sends",
                    burst.span,
                    hint="emit the values, or send them one by one",
                )

    @simd.assign()
    def convert(self) -> None:
        if self.adc_has_result:
            pe.pixel = run_on_simd(self._fillings["ADC"])
        else:
            run_on_simd(self._fillings["ADC"])


def _runner(slot: Slot, filling: Filling) -> Entry:
    entry = require_assigned(_RUNNERS[slot.asip])
    return bind(entry, [Host(filling, entry.span)], {}, entry.span)[0]
