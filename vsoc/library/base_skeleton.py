"""What all skeletons share: slots, options, and the link to a programmed chip."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from vsoc.chip import Manifest, VSoC
from vsoc.config import ChipConfig
from vsoc.library.adc import Adc
from vsoc.library.slots import Filling, SkeletonError, Slot, Slots
from vsoc.sim.transport import Words
from vsoc.support.diagnostics import did_you_mean
from vsoc.translate.convert import translate
from vsoc.translate.entries import entry_of
from vsoc.translate.storage import Parameter
from vsoc.translate.types import LONG


class BaseSkeleton:
    """The scheme by which the three ASIPs work together, with slots for code that can be swapped.

    A subclass gives each ASIP an assigned method as its entry, which runs once for each frame.
    """

    _slots: ClassVar[Mapping[str, Slot]] = {}
    _latest: ClassVar[BaseSkeleton | None] = None

    def __init__(self, chip: VSoC) -> None:
        if not isinstance(chip, VSoC):
            raise SkeletonError(f"a skeleton needs a VSoC, not {type(chip).__name__}")
        self._chip = chip
        self._registered: dict[str, Callable[..., Any]] = {}
        self._fillings: dict[str, Filling] = {}
        self._settings: dict[Parameter, int] = {}
        BaseSkeleton._latest = self

    def reg_slot(self, name: str, function: Callable[..., Any]) -> None:
        """Put a library element, an assigned function or a macro in a slot, replacing the last."""
        slot = self._slots[self._known("slot", name, self._slots)]
        entry = entry_of(function.convert if isinstance(function, Adc) else function)
        title = getattr(function, "__name__", repr(function))
        if entry is None or entry.asip != slot.asip:
            raise SkeletonError(
                f"the slot '{name}' runs on {slot.asip}, but {title} "
                + (f"is assigned to {entry.asip}" if entry else "is not assigned to an ASIP"),
                entry.span if entry else None,
                hint=f"put it under @{slot.asip}.assign()",
            )
        if isinstance(function, Adc) and name != "ADC":
            raise SkeletonError(f"adc.{function.name} belongs in the slot 'ADC', not '{name}'")
        takes_row = slot.offers_row and bool(entry.signature().parameters)
        try:
            entry.signature().bind(*[0] * takes_row)
        except TypeError as error:
            given = "only the row's number" if takes_row else "no arguments"
            problem = f"the slot '{name}' passes {given} to {title}: {error}"
            raise SkeletonError(problem, entry.span) from None
        self._registered[name] = function
        self._fillings[name] = Filling(entry.callable, takes_row)

    def set(self, option: str, *values: Any) -> None:
        """Set an option for the frames to come. The chip need not be programmed again."""
        options = self._options()
        setter = options[self._known("option", option, options)]
        signature = inspect.signature(setter)
        if len(values) != len(signature.parameters):
            names = ", ".join(signature.parameters)
            raise SkeletonError(f"the option '{option}' takes {names}, not {len(values)} value(s)")
        self._settings |= setter(*values)

    # ---- For subclasses ----

    def _entries(self, slots: Slots, config: ChipConfig) -> list[Callable[..., Any]]:
        """An assigned method for each ASIP that takes part."""
        raise SkeletonError(
            f"{type(self).__name__} has no code of its own", hint="use skeletons.SimpleImgRead"
        )

    def _options(self) -> Mapping[str, Callable[..., Mapping[Parameter, int]]]:
        """For each option, a function that checks its values and gives the settings for them."""
        return {}

    def _run_frame(self, settings: Mapping[Parameter, int]) -> tuple[Words, Manifest]:
        self._check_complete()
        with self._chip._lock:
            manifest = self._chip._manifest()
            if manifest is None or manifest.skeleton != self._identity():
                raise SkeletonError(
                    "the chip does not hold the program for this skeleton and its present slots",
                    hint="call chip.program(convert_and_asm(skeleton)) after the last reg_slot()",
                )
            for parameter, value in settings.items():
                self._chip.write(parameter, value)
            return self._chip.run(), manifest

    # ---- For translation ----

    def _translate(self, config: ChipConfig, optimize: bool) -> Manifest:
        self._check_complete()
        slots = Slots(self._slots, dict(self._fillings))
        entries = self._entries(slots, config)
        translation = translate(entries, config, optimize=optimize, skeleton=slots.analysis)
        if translation.has_headers or LONG in translation.sent:
            slots.refuse_bursts()
        return Manifest(translation, self._identity())

    def _check_complete(self) -> None:
        for name, slot in self._slots.items():
            if slot.mandatory and name not in self._registered:
                example = "adc.single_slope" if name == "ADC" else "function"
                raise SkeletonError(
                    f"the mandatory slot '{name}' of {type(self).__name__} is empty",
                    hint=f'fill it, as in skeleton.reg_slot("{name}", {example})',
                )

    def _identity(self) -> object:
        """Equal for skeletons that can run each other's programs."""
        return type(self), dict(self._registered)

    def _known(self, kind: str, name: str, known: Mapping[str, object]) -> str:
        if isinstance(name, str) and name in known:
            return name
        raise SkeletonError(
            f"{type(self).__name__} has no {kind} {name!r}; it has {', '.join(known) or 'none'}",
            hint=did_you_mean(str(name), known),
        )
