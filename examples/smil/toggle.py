"""Sharpens contrast: each pixel goes to the nearer of its dilation and its erosion.

Usage: toggle.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def toggle(f, out):
    upper, lower = smil.Images(2, f)
    smil.dilate(f, upper, smil.SquSE(3))
    smil.erode(f, lower, smil.SquSE(3))
    rises = (upper - f) < (f - lower)
    smil.mask(upper, rises, upper)
    smil.mask(lower, ~rises, lower)
    smil.sup(upper, lower, out)


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    toggle(image, result)
    result.save(sys.argv[2])
    volume = smil.vol(result)
    print(f"volume {volume:.0f}, mean {volume / result.getPixelCount():.3f}")
