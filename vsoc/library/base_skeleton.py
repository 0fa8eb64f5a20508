"""What all skeletons share: slots, options, and the link to a programmed chip."""

from __future__ import annotations

import copy
import inspect
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

from vsoc.chip import Manifest, VSoC
from vsoc.config import ChipConfig
from vsoc.isa.host import NextRun
from vsoc.isa.table import ASIPS
from vsoc.library.element import Element, Setter, Settings
from vsoc.library.slots import Filler, SkeletonError, Slot, Slots
from vsoc.sim.transport import Words
from vsoc.support.diagnostics import did_you_mean
from vsoc.translate.analysis import Analysis
from vsoc.translate.context import Pixels
from vsoc.translate.convert import Translation, require_assigned, translate
from vsoc.translate.namespaces import Namespace
from vsoc.translate.storage import Parameter, checked


class _Created(threading.local):
    """By thread and not by context, which a notebook may renew for each cell."""

    last: BaseSkeleton | None = None


created = _Created()


class BaseSkeleton:
    """The scheme by which the three ASIPs work together, with slots for code that can be swapped.

    A subclass declares its slots and options in `__init__`, and has an assigned method
    `matrix_main`, `simd_main` or `readout_main` for each ASIP that takes part in a frame.
    """

    slots: Slots
    """For code on the chip: `self.slots[name]()` runs a slot, which is false if it is empty."""

    _negates_pulses = False

    def __init__(self, chip: VSoC) -> None:
        if not isinstance(chip, VSoC):
            raise SkeletonError(f"a skeleton needs a VSoC, not {type(chip).__name__}")
        self._chip = chip
        self._declared: dict[str, Slot] = {}
        self._registered: dict[str, tuple[Filler, ...]] = {}
        self._setters: dict[str, Setter] = {}
        self._choices: dict[Parameter, tuple[int, int]] = {}  # with the count of writes before
        self._token = os.urandom(16)
        created.last = self

    @property
    def chip(self) -> VSoC:
        """The VSoC that it takes frames with."""
        return self._chip

    def reg_slot(self, name: str, *functions: Filler) -> None:
        """Fill a slot anew with library elements, assigned functions or macros, to run in turn."""
        slot = self._declared[self._known("slot", name, self._declared)]
        if name == "ADC" and len(functions) > 1:
            raise SkeletonError("the slot 'ADC' takes one converter", hint="put the rest in 'PROC'")
        for function in functions:
            slot.entry_for(function)
        self._registered.pop(name, None)
        if functions:
            self._registered[name] = functions

    def set(self, option: str, *values: Any) -> None:
        """Set an option for the frames to come. The chip need not be programmed again."""
        options = self._options()
        setter = options[self._known("option", option, options)]
        signature = inspect.signature(setter)
        try:
            signature.bind(*values)
        except TypeError:
            names = ", ".join(signature.parameters)
            problem = f"the option '{option}' takes {names}, not {len(values)} value(s)"
            hint = 'write set("roi", (x, y), (width, height))' if option == "roi" else None
            raise SkeletonError(problem, hint=hint) from None
        settings = setter(*values) or {}
        self._choices |= {
            parameter: (
                checked(value, parameter._bounds, f"the option '{option}'"),
                self._chip._writes.get(parameter, 0),
            )
            for parameter, value in settings.items()
        }

    # ---- For subclasses ----

    def add_slot(
        self, name: str, asip: Namespace, *, mandatory: bool = False, row: bool = False
    ) -> None:
        """Declare a slot that runs on this ASIP. With `row`, its functions may take one integer."""
        if not isinstance(name, str) or not isinstance(asip, Namespace):
            raise SkeletonError(
                f"a slot has a name and an ASIP, not {name!r} and {asip!r}",
                hint='write add_slot("PROC", simd)',
            )
        self._declared[name] = Slot(name, asip._name, mandatory, row)

    def add_option(self, name: str, target: Parameter | Element | Setter) -> None:
        """Let `set(name, ...)` reach a Parameter, an adjustable element, or a function.

        The function gets the values, and returns a dictionary from Parameters to integers, or None.
        """
        if isinstance(target, Parameter):
            self._setters[name] = lambda value: {target: value}
        elif isinstance(target, Element) and target._option:
            self._setters[name] = target._set
        elif callable(target) and not isinstance(target, Element):
            self._setters[name] = target
        else:
            raise SkeletonError(
                f"an option sets a Parameter or an adjustable element, or calls a function; "
                f"{target!r} is none of these"
            )

    def run(self) -> Words:
        """Run one frame with the present options, and return the words that left PARDOUT."""
        with self._chip._lock:
            self._translation()
            return self._run(self._settings)

    # ---- Running ----

    @property
    def _chosen(self) -> Settings:
        """What `set` has chosen, unless `chip.write` has come later."""
        writes = self._chip._writes
        return {a: value for a, (value, n) in self._choices.items() if writes.get(a, 0) == n}

    @property
    def _settings(self) -> Settings:
        """The parameters' values for a frame that starts afresh."""
        return self._chosen

    def _options(self) -> dict[str, Setter]:
        options: dict[str, Setter] = {}
        for element in dict.fromkeys(self._elements()):
            if name := element._option:
                options[name] = _ambiguous(name) if name in options else element._set
        return self._setters | {name: a for name, a in options.items() if name not in self._setters}

    def _elements(self) -> list[Element]:
        return [a for each in self._registered.values() for a in each if isinstance(a, Element)]

    def _translation(self) -> Translation:
        """Of the program in the chip, which must be this skeleton's."""
        self._check_complete()
        manifest = self._chip._manifest()
        if manifest is None or manifest.skeleton != self._identity():
            raise SkeletonError(
                "the chip does not hold the program for this skeleton and its present slots",
                hint="call chip.program(convert_and_asm(skeleton)) after the last reg_slot()",
            )
        return manifest.translation

    def _next_run(self, made_for: object) -> NextRun:
        """For static timing."""
        if not isinstance(made_for, Manifest) or made_for.skeleton != self._identity():
            raise SkeletonError(
                "this is not the program for this skeleton and its present slots",
                hint="call convert_and_asm(skeleton) after the last reg_slot()",
            )
        return self._chip._next_run(made_for, self._settings)

    def _run(self, settings: Settings) -> Words:
        for parameter, value in settings.items():
            self._chip._contents.write(parameter, value)
        return self._chip.run()

    # ---- Translating ----

    def _translate(self, config: ChipConfig, optimize: bool) -> Manifest:
        """A copy is translated, so that the skeleton keeps nothing of one translation."""
        self._check_complete()
        analysis = Analysis(Pixels(config.rows, self._negates_pulses))
        translated = copy.copy(self)
        translated.slots = Slots(self._declared, self._registered, config, analysis)
        return Manifest(translated._translate_mains(config, optimize), self._identity())

    def _translate_mains(self, config: ChipConfig, optimize: bool) -> Translation:
        return translate(self._mains(), config, optimize=optimize, analysis=self.slots._analysis)

    def _mains(self) -> list[Callable[..., Any]]:
        mains = {asip: main for asip in ASIPS if (main := getattr(self, f"{asip}_main", None))}
        if not mains:
            raise SkeletonError(
                f"{type(self).__name__} has no code of its own",
                hint="give it the assigned methods matrix_main, simd_main and readout_main, or use "
                "skeletons.SimpleImgRead",
            )
        for asip, main in mains.items():
            if (entry := require_assigned(main)).asip != asip:
                raise SkeletonError(f"{asip}_main() is assigned to {entry.asip}", entry.span)
        return list(mains.values())

    def _check_complete(self) -> None:
        for name, slot in self._declared.items():
            if slot.mandatory and name not in self._registered:
                example = "adc.single_slope" if name == "ADC" else "function"
                raise SkeletonError(
                    f"the mandatory slot '{name}' of {type(self).__name__} is empty",
                    hint=f'fill it, as in skeleton.reg_slot("{name}", {example})',
                )

    def _identity(self) -> object:
        """Equal for skeletons that can run each other's programs."""
        return self._token, dict(self._registered)

    def _known(self, kind: str, name: str, known: Mapping[str, object]) -> str:
        if isinstance(name, str) and name in known:
            return name
        raise SkeletonError(
            f"{type(self).__name__} has no {kind} {name!r}; it has {', '.join(known) or 'none'}",
            hint=did_you_mean(str(name), known),
        )


def _ambiguous(name: str) -> Setter:
    def refuse(*values: object) -> None:
        raise SkeletonError(
            f"several elements in the slots have the option '{name}'",
            hint='give each a name of its own, with skeleton.add_option("name", element)',
        )

    return refuse
