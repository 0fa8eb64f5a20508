"""This module does the work of `vsoc acquire`, once its arguments have been read."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vsoc import ChipConfig, Error, Scene, VSoC, adc, apps, skeletons
from vsoc.apps.base import App, Array, Result, join_frames
from vsoc.sim.scene import light_of
from vsoc.support import video
from vsoc.support.files import format_of, is_nameless_stream, replacing, scratch_folder
from vsoc.support.images import Picture, check_writable, encode_image, is_stack_name, write_image
from vsoc.support.progress import with_progress

_SHUTTERS = {
    "global-reset": skeletons.SimpleImgRead,
    "rolling": skeletons.RollingShutter,
    "global": skeletons.GlobalShutter,
}
_APPS: dict[str, Callable[..., App]] = {
    "sobel": apps.Sobel,
    "corners": apps.Corners,
    "laser-line": apps.LaserLine,
    "presence": apps.Presence,
    "motion": apps.Motion,
    "hdr": apps.Hdr,
}
_WHITE = 255 * 256  # light is in 256ths of a grey level
_LISTED_FRAMES = 10


@dataclass(frozen=True, kw_only=True)
class Request:
    scene: Path
    output: Path
    config: ChipConfig
    app: str | None = None
    shutter: str | None = None
    converter: str | None = None
    bits: int | None = None
    frames: int | None = None
    white: float | None = None
    options: Sequence[tuple[str, tuple[Any, ...]]] = ()


class _View(NamedTuple):
    """A view is what the chip looks at for one frame."""

    light: Array
    source: video.Frame | None = None
    """The video's frame, whose time and pixel shape the result keeps."""
    caption: str = ""


def acquire(request: Request) -> None:
    if video.is_read_once(request.scene) and not video.is_video(request.scene):
        with scratch_folder() as folder:  # only the content can tell a video from a still
            (copy := folder / request.scene.name).write_bytes(request.scene.read_bytes())
            acquire(replace(request, scene=copy))
        return
    if not _gives_video(request) and not is_nameless_stream(request.output):
        check_writable(request.output)
    views = _views(request)
    run = _Run(request, next(views))
    _write(request, run.app, run.results(views))
    print(*run.report(), sep="\n")


def _build(request: Request, view: _View, **keywords: Any) -> App:
    """Create a chip that looks at the view, and program it with the requested application."""
    chip = VSoC(Scene(view.light, white=_WHITE), config=request.config, max_cycles=2**32)
    name = request.converter or ("sar" if request.app else "single-slope")
    converter = adc.sar if name == "sar" else adc.single_slope
    if request.app is None:
        shutter = _SHUTTERS[request.shutter or "global-reset"]
        app = App(shutter(chip), ADC=converter(8 if request.bits is None else request.bits))
    else:
        make = _APPS[request.app]
        if request.bits is not None:
            raise Error(f"the app '{request.app}' chooses its own precision, so not --bits")
        if request.shutter and "shutter" not in inspect.signature(make).parameters:
            raise Error(f"the app '{request.app}' has a shutter of its own, so not --shutter")
        keywords |= {"shutter": _SHUTTERS[request.shutter]} if request.shutter else {}
        app = make(chip, converter=converter, **keywords)
    for option, values in request.options:
        app.skeleton.set(option, *_grouped(option, values))
    return app


def _grouped(option: str, values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Group a command line's flat list of numbers into the values that an option takes."""
    if option == "roi" and len(values) == 4:
        return values[:2], values[2:]
    return (values,) if option == "kernel" else values


class _Run:
    def __init__(self, request: Request, first: _View) -> None:
        self.request, self.view, self.app = request, first, _build(request, first)
        self.count, self.lines = 0, list[str]()

    def results(self, views: Iterator[_View]) -> Iterator[tuple[Result, _View]]:
        """Yield the result for each view.

        Frames overlap only while the scene stays, so that none sees two pictures.
        """
        chip, stream = self.app.skeleton.chip, self.app.frames()
        is_still = not video.is_video(self.request.scene) and self.request.app not in _ANIMATIONS
        is_continuous = is_still and (self.request.frames or 1) > 1
        for view in _with_progress(itertools.chain([self.view], views), self.request):
            if view is not self.view:
                chip.set_scene(Scene(view.light, white=_WHITE))
            self.view, self.last = view, next(stream) if is_continuous else self.app.acquire()
            self.count += 1
            if self.count <= _LISTED_FRAMES:
                self.lines.append(f"frame {self.count}{view.caption}: {self.last.summary}")
            yield self.last, view

    def report(self) -> Iterator[str]:
        """Yield the lines that describe the result and its cost."""
        request, chip = self.request, self.app.skeleton.chip
        if request.app and 1 < self.count <= _LISTED_FRAMES:
            yield from self.lines
        if self.count < (request.frames or 0):
            yield f"the video has ended after {self.count:,} frame(s)"
        holds_all = _gives_video(request) or request.output.suffix.lower() == ".npy"
        which = f"{self.count:,} frames, the last" if holds_all else f"frame {self.count:,} only"
        name = f"{request.output} ({which})" if self.count > 1 else request.output
        yield f"{name}: {self.last.summary}"
        yield str(chip.stats)
        if request.shutter in ("rolling", "global"):
            *_, steady = self.app.frames(2)
            yield f"in continuous acquisition: {steady.stats.frame_rate:,.1f} frames a second"
        if request.app == "sobel":
            digital = _build(request, self.view, analog=False).acquire()
            difference = digital.data.astype(float) - self.last.data
            yield (
                f"that was the analog way; the digital one differs by {abs(difference).max():g} "
                f"grey levels at most, and by {np.sqrt(np.mean(difference**2)):.2f} rms:"
            )
            yield str(digital.stats)


def _with_progress(views: Iterable[_View], request: Request) -> Iterable[_View]:
    if not (request.frames or video.is_video(request.scene)):
        return views
    return with_progress(
        views, "frames", lambda: request.frames or video.count_frames(request.scene)
    )


# ---- Scenes ----


def _views(request: Request) -> Iterator[_View]:
    """Yield what the chip sees in each frame. A video gives one frame for each of its pictures."""
    size = request.config.rows, request.config.columns
    if video.is_video(request.scene):
        name = f"'{request.scene}'"
        for frame in itertools.islice(video.read_frames(request.scene), request.frames):
            picture = Picture(frame.pixels, frame.white)
            yield _View(light_of(picture, *size, request.white, name), frame)
        return
    still = _View(light_of(request.scene, *size, request.white))
    if request.app not in _ANIMATIONS:
        yield from itertools.repeat(still, request.frames or 1)
        return
    story, length = _ANIMATIONS[request.app]
    yield from (story(still.light, n) for n in range(request.frames or length))


def _middle(light: Array) -> tuple[slice, slice]:
    rows, columns = (slice(side // 3, side - side // 3) for side in light.shape)
    return rows, columns


def _moving(light: Array, frame: int) -> _View:
    moved, middle = light.copy(), _middle(light)
    moved[middle] = np.roll(light, 8 * frame, axis=1)[middle]
    caption = f"the photo with its middle {8 * frame} pixels further right"
    return _View(moved, caption=f", {caption if frame else 'the photo'}")


def _entering(light: Array, frame: int) -> _View:
    if frame == 0:
        return _View(light, caption=", the photo")
    dimmed, middle = light - light // 3, _middle(light)
    if frame == 1:
        return _View(dimmed, caption=", with a third less light")
    y, x = np.ogrid[middle]
    dimmed[middle] = np.where((x + y) // 4 % 2, _WHITE // 2, _WHITE // 8)
    return _View(dimmed, caption=", with something striped in its middle")


# Nothing happens in a photo, so the apps that look for change get a few frames made from it.
_ANIMATIONS: dict[str | None, tuple[Callable[[Array, int], _View], int]] = {
    "motion": (_moving, 2),
    "presence": (_entering, 3),
}


# ---- Output ----


def _gives_video(request: Request) -> bool:
    """Return whether the output is written as a video.

    A TIFF file and a name like /dev/stdout take a video's frames, and else one image.
    """
    output = request.output
    takes_either = is_stack_name(output) or is_nameless_stream(output)
    return video.is_video_name(output) or (takes_either and video.is_video(request.scene))


def _write(request: Request, app: App, results: Iterator[tuple[Result, _View]]) -> None:
    """Write all frames as a video or as numbers, or the last one as an image."""
    output = request.output
    white = 2**request.bits - 1 if request.bits and request.bits > 8 else None

    def picture(result: Result, view: _View) -> Array:
        return app.draw(result.data, backdrop=np.minimum(view.light >> 8, 255).astype(np.uint8))

    def frame(result: Result, view: _View) -> video.Frame:
        source = view.source or video.Frame(None)
        return source._replace(pixels=picture(result, view), white=white)

    if _gives_video(request):
        video.write_video(output, itertools.starmap(frame, results))
    elif output.suffix.lower() == ".npy":
        data = [result.data for result, _ in results]
        write_image(output, data[0] if len(data) == 1 else join_frames(app, data))
    else:
        for each in results:
            last = each
        pixels = picture(*last)
        is_grey_only = pixels.ndim == 3 and output.suffix.lower() == ".pgm"
        pixels = pixels.max(axis=2) if is_grey_only else pixels
        with replacing(output) as file:
            encode_image(pixels, output.with_suffix(format_of(output, ".png")), file, white)
