# arguments: a.png 0 | a.png 1 | w.png 2 | a.png -1
import sys

from smilPython import *

image, choice = Image(sys.argv[1]), int(sys.argv[2])
out = Image(image)


def show(*elements):
    for se in elements:
        for operator in (erode, dilate, open, close, gradient, topHat, buildClose, median, minima):
            operator(image, out, se)
            print(vol(out), end=" ")
        print(se.size, se.odd)


def grow(se, size=2):
    se.addPoint(1, 1)
    se.size = size


def corner(dx):
    se = StrElt()
    se.addPoint(0)
    se.addPoint(dx, 1)
    return se


def smooth(a, se=None):
    if se is None:
        se = getDefaultSE()
    asfOpen(a, out, se)
    return vol(out)


if choice == 0:
    chosen = HexSE(2)
elif choice == 1:
    chosen = StrElt(True, (1, 2))
else:
    chosen = CrossSE(abs(choice))
show(chosen, chosen.transpose(), corner(choice)(2), HorizSE() if choice else VertSE(3))

line = HorizSE()
same = line
grow(same, choice + 1)
disc = StrElt()
for dy in range(-2, 3):
    for dx in range(-2, 3):
        if dx * dx + dy * dy <= 4:
            disc.addPoint(dx, dy)
ray = StrElt()
for step in range(choice + 2):
    ray.addPoint(step, -step)
show(line, disc, ray)

saved = Morpho.getDefaultSE()
print(smooth(image), smooth(image, chosen))
for size in range(choice + 1):
    setDefaultSE(chosen(size + 1) if size else VertSE())
    dilate(image, out, 2)
    print(vol(out), saved.size, smooth(image))
geoDilate(image / 3, image, out)
distance(out > 40, out, chosen)
out.save("out.png")
