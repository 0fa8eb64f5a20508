# arguments: a.png b.png 0 | a.png b.png 3 | w.png v.png 2
import sys

import smilPython as smil

a, b, turns = smil.Image(sys.argv[1]), smil.Image(sys.argv[2]), int(sys.argv[3])


def report(*images):
    print([smil.vol(each) for each in images], [each.getSize() for each in images])


def brighter(one, other):
    if smil.vol(one) > smil.vol(other):
        return one
    made = other + 1
    for step in range(turns):
        if step == 2:
            return made / 2
        made = made - one
    return other


def swapped(one, other):
    one += 1
    return other, one


def into(source, target):
    source = source / 2
    smil.build(source, a, target)


alias = a
alias += 5
report(a, alias)
alias = alias + 5
report(a, alias)
front, back = smil.Image(a, clone=True), smil.Image(a)
for _ in range(turns):
    smil.dilate(front, back, smil.CrossSE())
    front, back = back, front
report(front, back)

either = a if turns % 2 else b
smil.erode(either, either)
report(a, b, either)
brighter(a, b).setPixel(0, 0, 77)
a, b = swapped(a, b)
report(a, b, brighter(b, a), a + swapped(a, b)[0], a - 3)
into(b, a)
into(a, b)

small = smil.Image(3, 2, a.getTypeAsString())
other_name = small
report(other_name)
if turns:
    smil.inv(a, small)
report(other_name)
smil.crop(a, 3, 1, 9 + turns, 50)
small.setSize(a)
smil.sup(small, 4, small)
report(a, small, other_name)

previous = None
current = b
while previous is None or not smil.equ(previous, current):
    previous = current
    current = smil.Image(previous)
    smil.dilate(previous, current)
    current &= b | 100
stack = smil.Images(3, b)
for level in range(turns):
    smil.add(stack[level - 1], b / 9, stack[level])
report(current, *stack)
for each in (a, b):
    each << 3
wide = smil.Image(b, "UINT16")
wide << "small.png"
smil.copy(b, wide)
for y in range(wide.getHeight()):
    for x in range(y):
        wide.setPixel(x, y, wide.getPixel(y, x) + wide[x] + current.getPixel(x, y) % 9)
wide.save("out_wide.png")
current >> f"out{turns}.png"
