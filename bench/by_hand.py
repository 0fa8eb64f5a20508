"""Five programs for simd in assembler, as tight as we can make them, to measure the translator by.

They meet the other two ASIPs at the barriers of SimpleImgRead. The row loops are unrolled so that
delayed rows change their roles instead of their registers, which ties them to a height of 3n + 1.
"""

from vsoc import assemble


def single_slope(out):
    return f"""
    pe.mov {out}, 0
    push 255
    loop {{
      col.drain 16
      col.compare
      pe.adc {out}, {out}, 0
    }}"""


def sar(out):
    """Eight shifts leave nothing of the register's old value, and the last bit needs no undoing."""
    lines = []
    for bit in reversed(range(8)):
        lines += [f"col.drain {16 << bit}", "col.compare"]
        lines += ["pe.if nc", f"col.drain {-16 << bit}", "pe.end"] * (bit > 0)
        lines += [f"pe.adc {out}, {out}, {out}"]
    return "\n".join(lines)


def converted(out, converter=sar):
    return f"sync matrix\n{converter(out)}\ncol.clear\nsync matrix\n"


def sent(low, high=0):
    return f"sync readout\npe.latch {low}, {high}\nsync readout\n"


def lowered(register, other):
    return f"pe.cmp {other}, {register}\npe.if ltu\npe.mov {register}, {other}\npe.end\n"


def repeated(count, body):
    return f"push {count}\nloop {{\n{body}\n}}\n"


def three_rows(height, arrive, combine):
    """`arrive(r)` puts a row in r. `combine(above, centre, below)` may destroy `above`."""
    assert height % 3 == 1
    turns = [("r0", "r1", "r2"), ("r1", "r2", "r0"), ("r2", "r0", "r1")]
    body = "".join(arrive(below) + combine(above, centre, below) for above, centre, below in turns)
    return (
        arrive("r1") + "pe.mov r0, r1\n" + repeated(height // 3, body) + combine("r0", "r1", "r1")
    )


def image(height, converter):
    return repeated(height, converted("r0", converter) + sent("r0"))


def erosion(height):
    def arrive(row):  # in place: the least of x - 1 and x, and then of that and its right neighbour
        return converted(row) + lowered(row, f"{row}.left") + lowered(row, f"{row}.right")

    def combine(above, centre, below):
        return lowered(above, centre) + lowered(above, below) + sent(above)

    return three_rows(height, arrive, combine)


def binary_pattern(height):
    def combine(above, centre, below):
        ring = [f"{above}.left", above, f"{above}.right", f"{centre}.right"]
        ring += [f"{below}.right", below, f"{below}.left", f"{centre}.left"]
        darker = "".join(f"pe.cmp {each}, {centre}\npe.adc r3, r3, r3\n" for each in ring)
        return darker + "pe.xor r3, r3, 255\n" + sent("r3")

    return three_rows(height, converted, combine)


def brightest_row(height):
    """The region starts at row 0, so the loop's turn is the row."""
    row = "pe.cmp r0, r1\npe.if gtu\npe.mov r1, r0\nindex\npe.load r2, r3\npe.end"
    first = "pe.mov r1, 0\npe.mov r2, 0\npe.mov r3, 0\n"
    return first + repeated(height, converted("r0") + row) + sent("r2", "r3")


def program(simd, width, height, *, rows_out, burst):
    region = f"push 0\npush {height}\n"
    return assemble(f"""
    [:matrix] .import "asip_matrix"
    [:simd] .import "asip_simd"
    [:readout] .import "asip_readout"
    [main:matrix] {{
      {region} row.reset
      {region} row.mem
      {region} push 256
      row.expose.for
      row.wait
      sync simd
      push {height}
      loop {{
        index
        row.pulse 1
        sync simd
        sync simd
      }}
      ret
    }}
    [main:simd] {{
      col.clear
      sync matrix
      {simd}
      ret
    }}
    [main:readout] {{
      push {rows_out}
      loop {{
        sync simd
        sync simd
        push 0
        push {width}
        {burst}
      }}
      ret
    }}
    """)
