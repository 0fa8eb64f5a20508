"""From a skeleton or a list of entries to assembler text and machine code."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from vsoc.config import ChipConfig, check_type
from vsoc.isa.program import Program, assemble
from vsoc.library.base_skeleton import BaseSkeleton, SkeletonError
from vsoc.translate.convert import Target, translate

Source = BaseSkeleton | Iterable[Callable[..., Any]] | Callable[..., Any] | None


def convert(entry_list: Source = None, *, config: ChipConfig | None = None) -> str:
    """Translate to one assembler text for all three ASIPs. Raises vsoc.Error.

    `entry_list` is a skeleton, or a list with at most one assigned function for each ASIP; without
    it, the skeleton that was created last. Only what the entries reach is translated. `config` is
    the chip to translate for: by default the skeleton's, or else the standard one.
    """
    source = _or_latest(entry_list)
    target = _target(source, config)
    if isinstance(source, BaseSkeleton):
        source._check_complete()
        return translate(source._entries(), target)
    entries = list(source) if isinstance(source, Iterable) else [source]
    if not entries:
        raise SkeletonError("there is nothing to translate: the list of entries is empty")
    return translate(entries, target)


def convert_and_asm(entry_list: Source = None, *, config: ChipConfig | None = None) -> Program:
    """Translate as `convert` does, and assemble, for `VSoC.program`. Raises vsoc.Error."""
    source = _or_latest(entry_list)
    program = assemble(convert(source, config=config), file="<converted>")
    program._check_fits(_target(source, config).config.program_words)
    if isinstance(source, BaseSkeleton):
        return replace(program, _made_for=source._identity())
    return program


def _or_latest(source: Source) -> BaseSkeleton | Iterable[Callable[..., Any]] | Callable[..., Any]:
    source = BaseSkeleton._latest if source is None else source
    if source is None:
        raise SkeletonError(
            "there is nothing to translate: no skeleton has been created",
            hint="create one, as in skeletons.SimpleImgRead(chip), or pass a list of entries",
        )
    return source


def _target(source: Source, config: ChipConfig | None) -> Target:
    check_type(config)
    if isinstance(source, BaseSkeleton):
        return Target(config or source._chip.config, source._pixel_type())
    return Target(config or ChipConfig())
