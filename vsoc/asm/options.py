"""These are the options of a run of the assembler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    shipped: Sequence[Path] = ()
    """The folders of our own libraries, whose Python always runs."""
    search: Sequence[Path] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """Spellings of namespaces, each with the name that it stands for."""
    only_these_names: bool = False
    defines: Mapping[str, int | str] = field(default_factory=dict)
    python: bool = True
    target: str = ""
    """A text that changes whenever the shipped libraries encode something differently."""
