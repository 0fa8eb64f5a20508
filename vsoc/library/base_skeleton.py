"""All skeletons share slots, options, and the link to a programmed chip."""

from __future__ import annotations

import copy
import inspect
import threading
from collections.abc import Callable
from typing import Any

from vsoc.chip import VSoC
from vsoc.config import ChipConfig
from vsoc.isa.host import NextRun, next_run
from vsoc.isa.table import ASIPS
from vsoc.library.element import Element, Setter, Settings, traits_of
from vsoc.library.setup import Setup
from vsoc.library.slots import Filler, SkeletonError, Slot, Slots
from vsoc.runtime import Manifest
from vsoc.sim.transport import Words
from vsoc.translate.analysis import Analysis
from vsoc.translate.context import MatrixInfo
from vsoc.translate.convert import Translation, require_assigned, translate
from vsoc.translate.namespaces import Namespace
from vsoc.translate.storage import Parameter


class _Created(threading.local):
    """The last skeleton is kept by thread, not by context, which a notebook may renew for each
    cell."""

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
        self._setup = Setup(chip, type(self).__name__)
        created.last = self

    @property
    def chip(self) -> VSoC:
        """The VSoC that it takes frames with."""
        return self._setup.chip

    def reg_slot(self, name: str, *functions: Filler) -> None:
        """Fill a slot anew with library elements, assigned functions or macros, to run in turn."""
        slot = self._setup.slots[self._setup.known("slot", name, self._setup.slots)]
        if name == "ADC" and len(functions) > 1:
            raise SkeletonError("the slot 'ADC' takes one converter", hint="put the rest in 'PROC'")
        for function in functions:
            slot.entry_for(function)
        self._setup.fillers.pop(name, None)
        if functions:
            self._setup.fillers[name] = functions

    def set(self, option: str, *values: Any) -> None:
        """Set an option for the frames to come. The chip need not be programmed again."""
        options = self._setup.options()
        setter = options[self._setup.known("option", option, options)]
        signature = inspect.signature(setter)
        try:
            signature.bind(*values)
        except TypeError:
            names = ", ".join(signature.parameters)
            problem = f"the option '{option}' takes {names}, not {len(values)} value(s)"
            hint = 'write set("roi", (x, y), (width, height))' if option == "roi" else None
            raise SkeletonError(problem, hint=hint) from None
        self._setup.choose(option, setter(*values) or {})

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
        self._setup.slots[name] = Slot(name, str(asip), mandatory, row)

    def add_option(self, name: str, target: Parameter | Element | Setter) -> None:
        """Let `set(name, ...)` reach a Parameter, an adjustable element, or a function.

        The function gets the values, and returns a dictionary from Parameters to integers, or None.
        """
        if isinstance(target, Parameter):
            self._setup.setters[name] = lambda value: {target: value}
        elif isinstance(target, Element) and (option := traits_of(target).option):
            self._setup.setters[name] = option[1]
        elif callable(target) and not isinstance(target, Element):
            self._setup.setters[name] = target
        else:
            raise SkeletonError(
                f"an option sets a Parameter or an adjustable element, or calls a function; "
                f"{target!r} is none of these"
            )

    def run(self) -> Words:
        """Run one frame with the present options, and return the words that left PARDOUT."""
        with self._setup.runtime.lock:
            loaded_translation(self)
            return self._setup.run(self._settings)

    # ---- The library's skeletons override these ----

    @property
    def _settings(self) -> Settings:
        """The parameters' values for a frame that starts afresh."""
        return self._setup.chosen()

    def _translate_mains(self, config: ChipConfig, optimize: bool) -> Translation:
        return translate(mains_of(self), config, optimize=optimize, analysis=self.slots.analysis)

    def _identity(self) -> object:
        """Return a value that is equal for skeletons that can run each other's programs."""
        return self._setup.token, dict(self._setup.fillers)


def setup_of(skeleton: BaseSkeleton) -> Setup:
    """Return the state behind a skeleton, for use within vsoc."""
    return skeleton._setup


def mains_of(skeleton: BaseSkeleton) -> list[Callable[..., Any]]:
    """Return the skeleton's entry for each ASIP that has one."""
    mains = {asip: main for asip in ASIPS if (main := getattr(skeleton, f"{asip}_main", None))}
    if not mains:
        raise SkeletonError(
            f"{type(skeleton).__name__} has no code of its own",
            hint="give it the assigned methods matrix_main, simd_main and readout_main, or use "
            "skeletons.SimpleImgRead",
        )
    for asip, main in mains.items():
        if (entry := require_assigned(main)).asip != asip:
            raise SkeletonError(f"{asip}_main() is assigned to {entry.asip}", entry.span)
    return list(mains.values())


def translate_skeleton(skeleton: BaseSkeleton, config: ChipConfig, optimize: bool) -> Manifest:
    """Translate a copy of the skeleton, so that the original keeps nothing of one translation."""
    skeleton._setup.check_complete()
    analysis = Analysis(MatrixInfo(config.rows, skeleton._negates_pulses))
    translated = copy.copy(skeleton)
    translated.slots = Slots(skeleton._setup.slots, skeleton._setup.fillers, analysis)
    return Manifest(translated._translate_mains(config, optimize), skeleton._identity())


def loaded_translation(skeleton: BaseSkeleton) -> Translation:
    """Return the translation of the program in the chip, which must be this skeleton's."""
    skeleton._setup.check_complete()
    manifest = skeleton._setup.runtime.manifest()
    if manifest is None or manifest.skeleton != skeleton._identity():
        raise SkeletonError(
            "the chip does not hold the program for this skeleton and its present slots",
            hint="call chip.program(convert_and_asm(skeleton)) after the last reg_slot()",
        )
    return manifest.translation


@next_run.register
def _next_run_of_skeleton(skeleton: BaseSkeleton, manifest: object) -> NextRun:
    """Describe the skeleton's next frame for static timing."""
    if not isinstance(manifest, Manifest) or manifest.skeleton != skeleton._identity():
        raise SkeletonError(
            "this is not the program for this skeleton and its present slots",
            hint="call convert_and_asm(skeleton) after the last reg_slot()",
        )
    return skeleton._setup.runtime.next_run(manifest, skeleton._settings)
