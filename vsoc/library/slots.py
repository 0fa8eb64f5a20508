"""What fills a skeleton's slots becomes code that the skeleton can call on the chip."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vsoc.library.element import Element, Traits, traits_of
from vsoc.support.diagnostics import Error, did_you_mean
from vsoc.translate.analysis import Analysis
from vsoc.translate.convert import require_assigned
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.pe import pe
from vsoc.translate.types import I16, U8, U16, Type

Filler = Callable[..., Any] | Element


class SkeletonError(Error):
    """A skeleton is used wrongly."""


@dataclass(frozen=True)
class Slot:
    """A slot is declared with a name and the ASIP that runs its functions."""

    name: str
    asip: str
    mandatory: bool
    offers_row: bool
    """Whether its function may take the row's number."""

    def entry_for(self, filler: Filler) -> tuple[Entry, bool]:
        """Return the entry that a filler runs, and whether that takes an argument.

        Raises SkeletonError if it cannot run in this slot.
        """
        title = getattr(filler, "__name__", None) or repr(filler)
        if isinstance(filler, type):
            raise SkeletonError(f"{title} is a class", hint=f"pass an instance: {title}(...)")
        traits = traits_of(filler) if isinstance(filler, Element) else Traits(filler)
        if traits.slot not in (None, self.name):
            raise SkeletonError(f"{title} belongs in the slot '{traits.slot}', not '{self.name}'")
        function = traits.function
        entry = entry_of(function) or entry_of(getattr(function, "__call__", None))  # noqa: B004
        if entry is None or entry.asip != self.asip:
            raise SkeletonError(
                f"the slot '{self.name}' runs on {self.asip}, but {title} "
                + (f"is assigned to {entry.asip}" if entry else "is not assigned to an ASIP"),
                entry.span if entry else None,
                hint=f"put it under @{self.asip}.assign()",
            )
        signature = entry.signature()
        needs_one = any(each.default is each.empty for each in signature.parameters.values())
        takes_one = bool(signature.parameters) if self.offers_row else self.is_proc and needs_one
        try:
            signature.bind(*([0] if takes_one else []))
        except TypeError as error:
            given = "only the row's number" if self.offers_row else "only pe.pixel"
            problem = f"passes {given if takes_one else 'no arguments'} to {title}: {error}"
            raise SkeletonError(f"the slot '{self.name}' {problem}", entry.span) from None
        return entry, takes_one

    @property
    def is_proc(self) -> bool:
        return (self.name, self.asip) == ("PROC", "simd")


class SlotCode:
    """Code on the chip calls this to run a slot's functions. It is false if there are none."""

    def __init__(self, function: Entry | None, takes_row: bool, rest: SlotCode | None) -> None:
        self._takes_row, self._rest = takes_row, rest
        self._function: Any = function and function.callable
        self._takes_pixel = self._gives_pixel = False
        self._limits: tuple[int, int] | None = None
        """The range to which the result is cut, where pe.pixel might not hold it."""

    def __bool__(self) -> bool:
        return self._function is not None

    def _result(self) -> Any:
        """Call the function.

        Through this method a macro, too, has code whose type can be inferred.
        """
        if self._takes_pixel:
            return self._function(pe.pixel)
        return self._function(0) if self._takes_row else self._function()

    def __call__(self, y: Any = 0) -> None:
        if self._limits:
            pe.pixel = min(max(self._result(), self._limits[0]), self._limits[1])
        elif self._gives_pixel:
            pe.pixel = self._result()
        elif self._takes_row:
            self._function(y)
        elif self:
            self._function()
        if self._rest:
            self._rest(y)


_SLOT_CODE_CLASSES: dict[str, type[SlotCode]] = {
    str(asip): type(
        "SlotCode",
        (SlotCode,),
        {name: asip.assign()(getattr(SlotCode, name)) for name in ("_result", "__call__")},
    )
    for asip in (matrix, simd, readout)
}


class Slots:
    """This analyses the slots' functions before the skeleton is translated around them.

    The ADC's result, if it has one, decides pe.pixel's type.
    """

    def __init__(
        self,
        slots: Mapping[str, Slot],
        fillers: Mapping[str, Sequence[Filler]],
        analysis: Analysis,
    ) -> None:
        self._slots, self.analysis = slots, analysis
        self.matrix = analysis.symbols.matrix
        self._elements = [a for each in fillers.values() for a in each if isinstance(a, Element)]
        self._codes: dict[str, SlotCode] = {}
        for name in sorted(self._slots, key=lambda name: name != "ADC"):
            slot = self._slots[name]
            code = None
            for filler in reversed(fillers.get(name, ())):
                code = self._slot_code(slot, filler, code)
            self._codes[name] = code or _SLOT_CODE_CLASSES[slot.asip](None, False, None)

    def _slot_code(self, slot: Slot, filler: Filler, rest: SlotCode | None) -> SlotCode:
        """Return the code that runs a filler and then the rest, and decide what becomes of its
        result."""
        if isinstance(filler, Element) and (adapt := traits_of(filler).adapt):
            filler = adapt(self._elements)
        entry, takes_one = slot.entry_for(filler)
        code = _SLOT_CODE_CLASSES[slot.asip](entry, takes_one and slot.offers_row, rest)
        code._takes_pixel = takes_one and not slot.offers_row
        result = self.analysis.result_type(require_assigned(code._result))
        if code._takes_pixel:
            if result is None:
                raise SkeletonError(
                    f"{entry.name}() takes the pixel, so it must return the new one",
                    entry.span,
                    hint="or give it no parameter, and assign to pe.pixel",
                )
            code._gives_pixel = True
            if not self.pixel.holds_all(ends := result.bounds or result.range):
                code._limits = max(ends[0], self.pixel.low), min(ends[1], self.pixel.high)
        elif result and (slot.name, slot.asip) == ("ADC", "simd"):
            code._gives_pixel = True
            self.analysis.set_pixel(_type_of_pixel(result))
        elif result and result.per_column:
            raise SkeletonError(
                f"the slot '{slot.name}' has no use for the PE value that its function returns",
                entry.span,
                hint="assign it to pe.pixel, or pass it to pe.emit()",
            )
        return code

    def __getitem__(self, name: str) -> SlotCode:
        if name not in self._codes:
            raise SkeletonError(
                f"there is no slot {name!r}; the skeleton has {', '.join(self._slots) or 'none'}",
                hint=did_you_mean(str(name), self._slots) or "declare it with add_slot()",
            )
        return self._codes[name]

    @property
    def pixel(self) -> Type:
        return self.analysis.pixel

    def intrinsics(self, name: str) -> list[Any]:
        """Return the slots' uses of the named intrinsic."""
        entries = [require_assigned(each.__call__) for each in self._codes.values() if each]
        return self.analysis.intrinsics(entries, name)


def _type_of_pixel(result: Type) -> Type:
    if result.weak:
        ends = result.bounds or result.range
        return next((each for each in (U8, U16) if each.holds_all(ends)), I16)
    return result if result.per_column else U8
