# arguments: 7 -3 2.5 | -7 2 -0.125 | 0 5 1e16 | 9007199254740993 3 1e-5 | +1_0 -1 1_0.5e1
import sys

i, j, x = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
LIMIT = 10
print(i + j, i - j, i * j, i / j, i // j, i % j, -i, +i, ~i, abs(i), divmod(i, j))
print(i & j, i | j, i ^ j, j << 3, i >> 2, i >> 70, j**3, 2**-2, LIMIT // 3, -LIMIT % 3)
print(x + i, x * j, x / j, x // j, x % j, j // x, j % x, abs(x) ** 0.5, x**2, -x, abs(x))
print(int(x), round(x), round(x, 1), round(x / 3, 4), round(i), float(i), bool(x), bool(i))
print(i < x, x <= i, i == float(i), i != x, j < i < LIMIT, 0 <= j <= 5 != i, not i)
print(min(i, j), max(i, j, 4), min(x, 1.0), max(0, x), min([j, x, 3]), max(0, x) * 2 + 1)
print(i and j, i or j, x if i > 0 else 0, (i > 0) + (j > 0), (i > 0) & (j > 0), True * j)
print(i in (0, 7), j not in [2, 5], (i, j) == (7, -3), sum((i, j, 1)), pow(j, 2), i is None)
total = 0
for step in range(j):
    total += x / (step + 1)
print(total, total * 2, total // 2, f"{total:8}|{total:.2f}", -total, abs(total), round(total, 2))
for big in (1e22, 1e15, 123456789012345680.0, 2.0**-44, 5e-324, 1.7976931348623157e308, 0.0001):
    print(big * (j / j), -big * (j / j) * 0)
print(x * 1e308 * 1e300, x * 1e308 * 1e300 * 0, "%.1f" % (x * 1e308 * 1e300 * 0))
