"""This module reads the arguments of `vsoc acquire`."""

from __future__ import annotations

import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from vsoc.cli.options import ChipOptions
from vsoc.support.outputs import check_outputs, messages_apart_from


class Converter(StrEnum):
    SINGLE_SLOPE = "single-slope"
    SAR = "sar"


class Shutter(StrEnum):
    GLOBAL_RESET = "global-reset"
    ROLLING = "rolling"
    GLOBAL = "global"


class Application(StrEnum):
    SOBEL = "sobel"
    CORNERS = "corners"
    LASER_LINE = "laser-line"
    PRESENCE = "presence"
    MOTION = "motion"
    HDR = "hdr"


def acquire(
    scene: Annotated[
        Path,
        typer.Argument(
            metavar="SCENE", help="An image, a .npy file, a video or a folder of images."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help="An image, a video, or .npy for the numbers."
        ),
    ],
    application: Annotated[
        Application | None, typer.Option("--app", help="What the chip does with the image.")
    ] = None,
    shutter: Annotated[
        Shutter | None, typer.Option(help="How the rows are exposed.  [default: global-reset]")
    ] = None,
    converter: Annotated[
        Converter | None,
        typer.Option("--adc", help="The converter.  [default: single-slope, or sar for an app]"),
    ] = None,
    bits: Annotated[
        int | None,
        typer.Option(metavar="N", help="The converter's precision, 1 to 10.  [default: 8]"),
    ] = None,
    roi: Annotated[
        str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Read only this region.")
    ] = None,
    exposure: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of each row: seconds, or as in 80us or 2ms.")
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="A skeleton's option, as in binning=2."),
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", max=2**31, help="How many frames.  [default: 1, or all of a video]"
        ),
    ] = None,
    noise: Annotated[
        bool, typer.Option("--noise", help="Make the pixels inexact, with the default noise.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed of the noise, which this turns on.")
    ] = None,
    white: Annotated[
        float | None,
        typer.Option(
            metavar="VALUE", help="The scene's value for white; others may be far above it."
        ),
    ] = None,
    *,
    chip_options: ChipOptions,
) -> None:
    """Show the chip a scene, save what it sends, and report what that cost."""
    region = roi and re.fullmatch(",".join([r"\s*(-?\d{1,9})\s*"] * 4), roi)
    if roi is not None and not region:
        raise typer.BadParameter("expected four integers, as in 0,0,640,480", param_hint="--roi")
    chosen: list[tuple[str, tuple[Any, ...]]] = []
    if region:
        chosen.append(("roi", tuple(map(int, region.groups()))))
    if exposure is not None:
        chosen.append(("exposure", (_quantity(exposure, "--exposure"),)))
    for name, _, values in (each.partition("=") for each in options or ()):
        chosen.append((name, tuple(_quantity(each, "--set") for each in values.split(","))))

    from vsoc.cli import acquiring
    from vsoc.noise_and_energy import Noise
    from vsoc.sim.playback import Scene

    check_outputs([output], [scene, chip_options.config])
    sizes = chip_options.chip_config()
    if noise or seed is not None:
        figures = sizes.noise or Noise()
        sizes = replace(sizes, noise=figures if seed is None else replace(figures, seed=seed))
    request = acquiring.Request(
        scene=scene,
        output=output,
        config=sizes,
        app=application,
        shutter=shutter,
        converter=converter,
        bits=bits,
        frames=frames,
        white=Scene(scene, white=white).white,
        options=chosen,
    )
    with messages_apart_from([output]):
        acquiring.acquire(request)


def _quantity(text: str, option: str) -> int | float:
    """Parse a number, or a time with a unit into seconds."""
    parts = re.fullmatch(r"\s*(.*?)\s*(?:([mu\u00b5\u03bcn]?)s)?\s*", text, re.S)
    assert parts
    try:
        if parts[2] is None and re.fullmatch(r"[-+]?\d+", parts[1]):
            return int(parts[1])
        return float(parts[1]) / {None: 1, "": 1, "m": 1e3, "n": 1e9}.get(parts[2], 1e6)
    except ValueError:
        problem = f"expected a number, or a time such as 80us, not '{text}'"
        raise typer.BadParameter(problem, param_hint=option) from None
