"""A skeleton or a list of entries is turned into assembler text and machine code."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from vsoc.config import ChipConfig, check_type
from vsoc.isa.program import Program, assemble, executable_of
from vsoc.library.base_skeleton import BaseSkeleton, created, translate_skeleton
from vsoc.library.slots import SkeletonError
from vsoc.runtime import Manifest
from vsoc.translate.convert import translate

Source = BaseSkeleton | Iterable[Callable[..., Any]] | Callable[..., Any] | None

observer: ContextVar[Callable[[Source, ChipConfig, bool], None] | None] = ContextVar(
    "observer", default=None
)
"""The observer is told what is about to be translated, and how.

`vsoc translate` stops a script there.
"""


def convert(
    entry_list: Source = None, *, config: ChipConfig | None = None, optimize: bool = True
) -> str:
    """Translate to one assembler text for all three ASIPs. Raises vsoc.Error.

    `entry_list` is a skeleton, or a list with at most one assigned function for each ASIP; without
    it, the skeleton that this thread created last. Only what the entries reach is translated.
    `config` is the chip to translate for: by default the skeleton's, or else the standard one.
    `optimize` changes the code, but never its results.
    """
    return _translate(entry_list, config, optimize)[0].translation.text


def convert_and_asm(
    entry_list: Source = None, *, config: ChipConfig | None = None, optimize: bool = True
) -> Program:
    """Translate as `convert` does, and assemble, for `VSoC.program`. Raises vsoc.Error."""
    manifest, config = _translate(entry_list, config, optimize)
    text = manifest.translation.text
    executable = executable_of(assemble(text, file="<converted>"))
    executable.check_fits(config.program_words)
    return Program(text, replace(executable, manifest=manifest))


def _translate(
    source: Source, config: ChipConfig | None, optimize: bool
) -> tuple[Manifest, ChipConfig]:
    """Translate a skeleton or entries, and return the manifest with the configuration used."""
    check_type(config)
    source = created.last if source is None else source
    if source is None:
        raise SkeletonError(
            "there is nothing to translate: no skeleton has been created on this thread",
            hint="create one, as in skeletons.SimpleImgRead(chip), or pass a skeleton or entries",
        )
    config = config or (source.chip.config if isinstance(source, BaseSkeleton) else ChipConfig())
    if observe := observer.get():
        observe(source, config, optimize)
    if isinstance(source, BaseSkeleton):
        return translate_skeleton(source, config, optimize), config
    entries = list(source) if isinstance(source, Iterable) else [source]
    if not entries:
        raise SkeletonError("there is nothing to translate: the list of entries is empty")
    return Manifest(translate(entries, config, optimize=optimize)), config
