"""A snapshot is a chip's state at one moment.

Its file is a ZIP archive of JSON, TOML and numbers.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from vsoc.arguments import is_integer
from vsoc.config import ChipConfig, as_text, parse
from vsoc.debug.errors import DebugError
from vsoc.debug.watch import Watch
from vsoc.isa.executable import Executable
from vsoc.sim.stats import COUNTERS
from vsoc.support.files import PathLike, read_bytes, reason, replacing
from vsoc.translate.contents import Contents
from vsoc.translate.storage import Array, Storage, Table, spec_of

Layout = Mapping[str, Mapping[Storage, int]]

_FORMAT, _VERSION = "vsoc snapshot", 1  # csrc/chip/snapshot.cpp has the layout of state.bin
_HEAD, _CONFIG, _STATE = "snapshot.json", "chip.toml", "state.bin"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, ValueError, OSError)


class LastFrame(NamedTuple):
    """Skeletons note this of a chip's past. The chip keeps it, so that it goes back in time too."""

    start: float | None = None
    """The master cycle at which the frame was due, before rounding."""
    counts: tuple[int, ...] | None = None
    """The chip's counters from before it."""
    handover: str = ""
    """A key for the frame that may use what this one has left in the pixels."""


@dataclass(frozen=True, repr=False)
class Snapshot:
    """From `VSoC.snapshot`, for `VSoC.restore`. It holds neither the program nor the scene."""

    config: ChipConfig
    """The configuration of its chip."""
    cycle: int
    """The master cycle before which it was taken."""
    _program: str
    _is_within_run: bool
    _scene_start: int
    _variables: dict[str, list[list[int]]]
    """By "asip:address": the words for the next run, and those that `read` gives."""
    _state: bytes
    _last_frame: LastFrame

    def __repr__(self) -> str:
        where = ", within a run" if self._is_within_run else ""
        return f"<Snapshot at cycle {self.cycle:,}{where}>"

    def save(self, path: PathLike) -> None:
        """Write a file for `Snapshot.load`. Raises vsoc.Error."""
        head = {"format": _FORMAT, "version": _VERSION, "last_frame": self._last_frame}
        head |= {name.lstrip("_"): getattr(self, name) for name in _IN_HEAD}
        parts = {_HEAD: json.dumps(head), _CONFIG: as_text(self.config), _STATE: self._state}
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in parts.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: PathLike) -> Snapshot:
        """Read a file, which holds only data. Raises vsoc.Error."""
        content = io.BytesIO(read_bytes(path))
        try:
            with zipfile.ZipFile(content) as archive:
                head = json.loads(archive.read(_HEAD))
                if not isinstance(head, dict) or head.get("format") != _FORMAT:
                    raise ValueError("it has another format")
                if head["version"] != _VERSION:
                    raise DebugError(
                        f"'{path}' is a snapshot of version {head['version']!r}, and this vsoc "
                        f"reads version {_VERSION}"
                    )
                config = parse(archive.read(_CONFIG).decode(), f"{path}/{_CONFIG}")
                values = {name: head[name.lstrip("_")] for name in _IN_HEAD}
                for name, kind in _IN_HEAD.items():
                    value = values[name]
                    if type(value) is not kind or (
                        isinstance(value, int) and not 0 <= value < 2**63
                    ):
                        raise ValueError(f"its {name.lstrip('_')} is {value!r}")
                last = _last_frame(head.get("last_frame", [*LastFrame()]), head["cycle"])
                return cls(config=config, _state=archive.read(_STATE), _last_frame=last, **values)
        except _DAMAGE as error:
            raise DebugError(f"'{path}' is no snapshot, or is damaged: {reason(error)}") from None


_IN_HEAD: dict[str, type] = {
    "cycle": int,
    "_program": str,
    "_is_within_run": bool,
    "_scene_start": int,
    "_variables": dict,
}


def _last_frame(stored: Any, now: int) -> LastFrame:
    """Check a LastFrame that a file holds. Raises ValueError."""
    match stored:
        case [None, None, str(handover)]:
            return LastFrame(handover=handover)
        case [float(start), list(counts), str(handover)] if 0 <= start <= float(now + 1):
            if len(counts) == len(COUNTERS) and all(
                type(a) is int and a >> 64 == 0 for a in counts
            ):
                return LastFrame(start, tuple(counts), handover)
    raise ValueError(f"its last_frame is {stored!r}")


def take(watch: Watch, layout: Layout, contents: Contents, last_frame: LastFrame) -> Snapshot:
    """Return a snapshot of the chip, with the host's values of its variables."""
    simulator = watch.simulator
    state = simulator.save()
    variables = {}
    for key, storage in _variables(layout):
        value = contents.read(storage)
        read = spec_of(storage).to_words(value.tolist() if isinstance(storage, Array) else [value])
        variables[key] = [contents.words_at_start(storage), read]
    return Snapshot(
        simulator.config,
        simulator.native.now(),
        _digest(watch.driver.program),
        simulator.is_held,
        simulator.scene_start,
        variables,
        state,
        last_frame,
    )


def restore(
    snapshot: object, watch: Watch, layout: Layout, contents: Contents
) -> tuple[Contents, LastFrame]:
    """Restore the chip, and return the host's state. A refused snapshot changes nothing."""
    if not isinstance(snapshot, Snapshot):
        raise DebugError(
            f"restore() takes a Snapshot, not {type(snapshot).__name__}",
            hint="Snapshot.load(path) reads a file",
        )
    _check_fits(snapshot, watch)
    contents = contents.copy()
    try:
        for key, storage in _variables(layout):
            if (pair := snapshot._variables.get(key)) is None:
                continue  # it was taken of the bare machine code, which knows no variables
            at_start, at_end = pair
            if any(len(a) != spec_of(storage).size or not all(map(is_integer, a)) for a in pair):
                raise ValueError(f"impossible variable at {key}")
            values = spec_of(storage).from_words(at_start)
            contents.write(storage, values if isinstance(storage, Array) else values[0])
            contents.note_end(storage, at_end)
        with watch.restoring():
            watch.simulator.restore(snapshot._state, snapshot._scene_start)
    except (TypeError, ValueError) as error:
        raise DebugError(f"the snapshot is damaged: {error}") from None
    return contents, snapshot._last_frame


def _check_fits(snapshot: Snapshot, watch: Watch) -> None:
    """Raise DebugError unless the configuration, the program and the debugger's state match."""
    config = watch.simulator.config
    names = (each.name for each in fields(config))
    if others := [a for a in names if getattr(config, a) != getattr(snapshot.config, a)]:
        raise DebugError(
            f"the snapshot is of a chip that differs in {', '.join(others)}",
            hint="create the chip with config=snapshot.config",
        )
    if snapshot._program != _digest(watch.driver.program):
        raise DebugError(
            "the snapshot is of another program than the chip holds",
            hint="call chip.program(...) with the same code first",
        )
    if snapshot._is_within_run and not watch.simulator.is_held:
        raise DebugError(
            "the snapshot was taken within a run, so a debugger has to finish that",
            hint="call chip.debug(...) first, as when it was taken",
        )
    if watch.simulator.is_held and not snapshot._is_within_run:
        raise DebugError(
            "the snapshot was taken between runs, and the debugger is within one",
            hint="close the debugger first",
        )


def _variables(layout: Layout) -> Iterator[tuple[str, Storage]]:
    for asip, own in layout.items():
        yield from ((f"{asip}:{at}", a) for a, at in own.items() if not isinstance(a, Table))


def _digest(program: Executable) -> str:
    code = sorted((asip, image.words) for asip, image in program.images.items())
    return hashlib.sha256(json.dumps([program.instruction_set, code]).encode()).hexdigest()
