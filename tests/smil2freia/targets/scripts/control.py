# arguments: 0 | 1 | 4 | 9 | 20
import sys

count = int(sys.argv[1])
calls = 0


def tick(amount=1):
    global calls
    calls += amount
    return calls


def first_square_above(limit):
    for side in range(10):
        if side * side > limit:
            return side, True
    return -1, False


def maybe(number):
    if number % 2:
        return number


for outer in range(count):
    if outer == 2:
        continue
    for inner in range(outer, 0, -2):
        if inner == 5:
            break
        print(outer, inner, end=";")
    else:
        if outer == 8:
            break
        print("ended")
else:
    print("no break")
if count:
    print("last", outer)

left = count
while left > 1:
    left = left // 2 if left % 2 == 0 else 3 * left + 1
    if left == 10:
        break
else:
    print("reached 1")
print(left, calls + tick() + calls, tick(amount=count) * calls, first_square_above(count * 6))
print(count > 3 and tick() > 0, count > 3 or tick() > 0, 1 < tick() < count < tick(), calls)
print(maybe(count), maybe(count) is None, maybe(count) or 5, maybe(count) == 9)

a, b = 0, 1
pair = (a, b)
for number in range(count):
    a, b = b, a + b
    pair = (pair[1], number)
print(a, b, pair)
best = None
for place, value in enumerate(range(3, count * 3, count + 1)):
    if best is None or value % 7 > best:
        best = value % 7
    print(place, value, end=" ")
print(best)
for name, (low, high) in zip(("x", "y"), [(1, 2), (3, count)]):
    if low > high:
        continue
    print(name, [each * high for each in range(4) if each != 1])
for each in reversed(range(1, count, 3)):
    print(each, end=" ")
sizes = [0] * 3
for turn in range(count):
    sizes[turn % 3] += turn
squares = []
for turn in range(4):
    squares.append(turn * count)
same = squares
same[0] = -1
print(sizes, squares, squares[count % 4], squares[1:3], (lambda x: x * count)(2))
if count == 9:
    sys.exit("nine")
elif count == 4:
    sys.exit(count - 1)
assert count < 20, f"{count} is too many"
