# arguments: 1234567 -0.5 héllo | -42 12345.678 x | 0 1e-7 100%s
"""A comment with */ and /* and ??/ and a backslash at the end \\"""

import sys

number, real, word = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
print('quotes " \' % %d %s */ /* ??/ ??= \\ é 日本 \t\x01' + "7", end="%\n")  # é */ \
print(f"{number:d}|{number:+9}|{number:<9}|{number:^11}|{number:09}|{number:,}|{number:012,}|{number:_}")
print(f"{number:x}|{number:#X}|{number:#012_b}|{number:o}|{number:*>12}|{number:=+12}|{number:.2f}|{number: }")
print(f"{real}|{real:10}|{real:.3}|{real:.0}|{real:e}|{real:12.4G}|{real:.1%}|{real:,.2f}|{real:é^14.1f}|{real:012,.1f}")
print(f"{word}|{word:>8}|{word:^9}|{word:.2}|{word:-<7.3}|{number > 0}|{number > 0:3}|{number!s:>10}|{real=}|{{}}")
print("%d %5d %-9d| %09d %+d %x %#o %s %10s %.2s %%" % ((number,) * 8 + (word, word)))
print("%f %.2e %8.3f %g %d %r %-8s|" % (real, real, real, real, real, real, real), "%s" % word)
print("{} {:>5} {!s}".format(number, word, real), "{1} {0} {1} {name:.1f}".format(number, word, name=real))
print((number, real, True, None), [number], (number,), ("é'", []), sep=" ~ ")
print(str(number) + "-" + str(real), len(word), word == "x", word < "j", "é" in word, "-" * 5)
print(word.startswith("h"), word.endswith("s"), ", ".join([word, str(number)]), "A b".lower().split())
print(format(real, "9.2f"), repr(real), len(sys.argv), sys.argv[-1], "x" in sys.argv)
line = ""
for index, each in enumerate(sys.argv[1:], 1):
    line += f"{index}={each};"
print(line, file=sys.stdout, flush=True)
print()


def decorated(text, times=2):
    for _ in range(times):
        text = "<" + text + ">"
    return text, len(text)


line, size = decorated(line)
line, size = decorated(line, size % 3)
sys.stdout.write(line + "\n")
