"""Splits a picture of a combustion chamber into four zones.

Usage: burner.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def two_points(dx, dy):
    element = smil.StrElt()
    element.addPoint(0, 0)
    element.addPoint(dx, dy)
    return element


def burner(f, out):
    framed = smil.Image(f, clone=True)
    smil.drawRectangle(framed, 0, 0, f.getWidth(), f.getHeight(), 255)
    across, down, hot, warm, walls, rest = smil.Images(6, f)
    smil.close(framed, across, two_points(-1, 0)(100))
    smil.close(framed, down, two_points(0, 1)(100))
    closed = across & down

    depth = closed - f
    smil.threshold(depth, 105, 255, hot)
    smil.threshold(depth, 60, 105, warm)
    smil.threshold(closed, 100, 150, walls)
    smil.buildClose(~(hot | warm | walls), rest, smil.SquSE(2))
    out << ((hot & 40) | (warm & 100) | (walls & 170) | (rest & 250))


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    burner(image, result)
    result.save(sys.argv[2])
