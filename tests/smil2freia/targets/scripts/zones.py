# arguments: 1 | 2 | 0
import sys

import smilPython as smil

a, size = smil.Image("a.png"), int(sys.argv[1])
out, labels = smil.Image(a), smil.Image(a, "UINT16")
for se in (smil.SquSE(size), smil.HexSE(2), smil.HorizSE(), smil.StrElt(False, (0, 1, 3))):
    smil.distance(a != 0, out, se)
    print(smil.vol(out), smil.label(a == 255, labels, se))
    smil.watershed(a, out, se)
    print(smil.area(out), smil.watershed(a, a == 255, out, se), smil.area(out))
smil.watershed(a, labels, out, labels, smil.CenteredLineSE(4, 0.0))
labels.save("out.png")
smil.geoBuild(a, a >= 0, out, smil.SquSE0(size))  # it might run in a cycle, but does not
print(smil.vol(out))
