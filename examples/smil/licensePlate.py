"""Keeps the places where dark and bright strokes alternate along a row, as on a number plate.

Usage: licensePlate.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def licensePlate(f, out):
    dark, bright = smil.Images(2, f)
    smil.open(f, dark, smil.HorizSE(15))
    smil.threshold(dark, 1, 50, dark)
    smil.close(f, bright, smil.HorizSE(8))
    smil.threshold(bright, 150, 255, bright)

    plates = dark & bright
    smil.open(plates, plates, smil.VertSE(4))
    smil.open(plates, plates, smil.HorizSE(4))
    smil.dilate(plates, plates, smil.SquSE(3))
    smil.mask(f, plates, out)


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    licensePlate(image, result)
    result.save(sys.argv[2])
