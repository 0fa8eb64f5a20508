"""Characterise the chip as EMVA 1288 does a camera, from nothing but its frames.

python examples/photon_transfer.py [CHIP.toml]

The standard sees a camera as a whole. So the comparator's noise counts as read noise, and the
columns' offsets as DSNU.
"""

import sys
from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np

from vsoc import ChipConfig, Noise, Scene, VSoC, adc, convert_and_asm, skeletons

BITS = 10
CODES_PER_LEVEL = 2**BITS / 256
QUANTISATION = 1 / 12  # the variance that rounding to codes adds
STEPS, AVERAGED_FRAMES = 50, 16


@dataclass
class Figures:
    gain: float  # grey levels for each electron
    read_noise: float  # electrons
    dsnu: float  # electrons
    prnu: float  # a fraction


def measure(config):
    chip = VSoC(config=config)
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", adc.sar(bits=BITS))
    chip.program(convert_and_asm(skeleton))

    def frames(light, count):
        chip.set_scene(Scene(np.full((config.rows, config.columns), light), white=1))
        return np.array([skeleton.acquire_img() for _ in range(count)], float)

    # Fixed patterns cancel in the difference of two frames, which leaves the temporal noise.
    lights = np.linspace(0, 1.1, STEPS)
    pairs = (frames(light, 2) for light in lights)
    means, variances = np.array([(pair.mean(), np.var(pair[0] - pair[1]) / 2) for pair in pairs]).T
    signal, shot = means - means[0], variances - variances[0]

    # Shot noise has the variance of its electrons' count, so the curve's slope is the gain. It is
    # fitted up to 70% of saturation, which is where the variance peaks.
    saturation = variances.argmax()
    linear = signal <= 0.7 * signal[saturation]
    gain = signal[linear] @ shot[linear] / (signal[linear] @ signal[linear])

    def pattern(light):
        """The mean, and the variance from pixel to pixel without what is left of the noise."""
        stack = frames(light, AVERAGED_FRAMES)
        left = stack.var(axis=0, ddof=1).mean() / AVERAGED_FRAMES
        return stack.mean(), max(stack.mean(axis=0).var(ddof=1) - left, 0)

    (dark_mean, dark), (half_mean, half) = pattern(0), pattern(lights[saturation] / 2)
    return Figures(
        gain=gain / CODES_PER_LEVEL,
        read_noise=sqrt(max(variances[0] - QUANTISATION, 0)) / gain,
        dsnu=sqrt(dark) / gain,
        prnu=sqrt(max(half - dark, 0)) / (half_mean - dark_mean),
    )


def configured(noise):
    read_noise = hypot(noise.read_noise, noise.comparator_noise / noise.gain)
    dsnu = hypot(noise.dsnu, noise.column_offset / noise.gain)
    return Figures(noise.gain, read_noise, dsnu, noise.prnu)


def main(file=None):
    # The black level keeps the ADC from cutting off the noise of darkness.
    default = ChipConfig(rows=256, columns=256, noise=Noise(seed=1, black_level=4))
    config = ChipConfig.from_toml(file) if file else default
    if not (config.noise and config.noise.shot and config.noise.black_level > 0):
        sys.exit("the measurement needs a table [noise] with shot noise and a black_level")
    measured, expected = vars(measure(config)), vars(configured(config.noise))
    print(f"{'':10}  configured  measured")
    for name, value in expected.items():
        error = f"{measured[name] / value - 1:+.1%}" if value else ""
        print(f"{name:10}  {value:10.4g}  {measured[name]:8.4g}  {error}")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
