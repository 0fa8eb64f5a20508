# arguments: a.png 5 | absent.png 0 | w.png 2
import sys

import smilPython as smil

CROSS, SQUARE = smil.CrossSE(), smil.SquSE()
TABLE = [[1, 2], [3, 4]]
count = int(sys.argv[2])


def pick(turn, se=None):
    if se is None:
        return CROSS if turn % 2 else SQUARE
    return se


def differences():
    x, y = smil.Image("a.png"), smil.Image("b.png")
    print(("depth", x.getTypeAsString()))
    return smil.vol(x != y)


def opened(path):
    found = smil.Image(path)
    return found


print(differences(), 1 / 0 if count > 5 else 0.5, [2**-k for k in range(2)], 2**-count)
image = opened(sys.argv[1])
if not (image is not None):
    sys.exit(2)
other = smil.Image(sys.argv[1] if count > 2 else "absent.png")
if other:
    print("white")
best, previous = CROSS, None
for turn in range(count):
    smil.dilate(image, image, pick(turn))
    se = (CROSS, SQUARE)[turn % 2]
    if smil.minVal(image) > 9:
        best = se
    print(TABLE[turn % 2][0], smil.vol(image), 1 if previous != image else 0, 3 ** (1 - turn % 3))
    previous = image / 1
smil.erode(image, image, best)
image.save("out.png")
