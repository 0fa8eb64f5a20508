; The 151 documented opcodes of the MOS 6502. Operands are written as for ca65.
; An address takes one byte where it proves to be on the zero page. jeq, jne and so on are branches
; that reach any address.
[:mos6502] {
  .wordsize 8
  .endian little
  .capacity 0x10000
  .ignorecase
  .radix "$", 16
  .radix "%", 2

  <?python
    from functools import partial

    regform("byte", "i8")
    regform("byte", "<expr", lambda value: value & 0xFF)
    regform("byte", ">expr", lambda value: value >> 8 & 0xFF)

    MODES = {  # the pattern, and the bits of its value
        "a": ("'a'", 0),
        "#": ("#byte", 8),
        "z": ("u8", 8),
        "z,x": ("u8, 'x'", 8),
        "z,y": ("u8, 'y'", 8),
        "w": ("u16", 16),
        "w,x": ("u16, 'x'", 16),
        "w,y": ("u16, 'y'", 16),
        "(z,x)": ("(u8, 'x')", 8),
        "(z),y": ("(u8), 'y'", 8),
        "(w)": ("(u16)", 16),
    }
    OPCODES = """
          a   #   z  z,x z,y  w  w,x w,y (z,x) (z),y (w)
      adc .   69  65  75  .   6d  7d  79  61    71    .
      and .   29  25  35  .   2d  3d  39  21    31    .
      asl 0a  .   06  16  .   0e  1e  .   .     .     .
      bit .   .   24  .   .   2c  .   .   .     .     .
      cmp .   c9  c5  d5  .   cd  dd  d9  c1    d1    .
      cpx .   e0  e4  .   .   ec  .   .   .     .     .
      cpy .   c0  c4  .   .   cc  .   .   .     .     .
      dec .   .   c6  d6  .   ce  de  .   .     .     .
      eor .   49  45  55  .   4d  5d  59  41    51    .
      inc .   .   e6  f6  .   ee  fe  .   .     .     .
      jmp .   .   .   .   .   4c  .   .   .     .     6c
      jsr .   .   .   .   .   20  .   .   .     .     .
      lda .   a9  a5  b5  .   ad  bd  b9  a1    b1    .
      ldx .   a2  a6  .   b6  ae  .   be  .     .     .
      ldy .   a0  a4  b4  .   ac  bc  .   .     .     .
      lsr 4a  .   46  56  .   4e  5e  .   .     .     .
      ora .   09  05  15  .   0d  1d  19  01    11    .
      rol 2a  .   26  36  .   2e  3e  .   .     .     .
      ror 6a  .   66  76  .   6e  7e  .   .     .     .
      sbc .   e9  e5  f5  .   ed  fd  f9  e1    f1    .
      sta .   .   85  95  .   8d  9d  99  81    91    .
      stx .   .   86  .   96  8e  .   .   .     .     .
      sty .   .   84  94  .   8c  .   .   .     .     .
    """
    IMPLIED = """
      brk 00  clc 18  cld d8  cli 58  clv b8  dex ca  dey 88  inx e8  iny c8
      nop ea  pha 48  php 08  pla 68  plp 28  rti 40  rts 60  sec 38  sed f8
      sei 78  tax aa  tay a8  tsx ba  txa 8a  txs 9a  tya 98
    """.split()
    BRANCHES = dict(pl=0x10, mi=0x30, vc=0x50, vs=0x70, cc=0x90, cs=0xB0, ne=0xD0, eq=0xF0)
    JMP, JSR = 0x4C, 0x20

    def instruction(name, opcode, bits=0, value=0):
        node = cdfg.insert_node(name)
        node.sem.field(opcode, 8)
        if bits:
            node.sem.then().slice(value, bits - 1, 0)
        node.falls_through = name not in ("jmp", "rti", "rts")
        if opcode in (JMP, JSR):
            (node.targets if opcode == JMP else node.calls).append(value)

    def branch(opcode, target):
        distance = target - (cdfg.here() + 2)
        node = cdfg.insert_node("branch")
        node.sem.field(opcode, 8).then()
        node.sem.field(distance, 8, low=-128, high=127, name="the distance")
        node.targets.append(target)

    def branch_anywhere(opcode, target):
        def over_a_jump():
            after = cdfg.new_label()
            branch(opcode ^ 0x20, after)
            instruction("jmp", JMP, 16, target)
            cdfg.place(after)

        cdfg.choose(lambda: branch(opcode, target), over_a_jump)

    def no_such_mode(name, _):
        cdfg.error(f"{name} has no such indirect mode", "brackets around an address make it indirect")

    modes, *rows = map(str.split, OPCODES.strip().splitlines())
    for name, *opcodes in rows:
        known = {mode: int(opcode, 16) for mode, opcode in zip(modes, opcodes) if opcode != "."}
        for mode, opcode in known.items():
            pattern, bits = MODES[mode]
            regmn(name, pattern, partial(instruction, name, opcode, bits))
        if "a" in known:
            regmn(name, "", partial(instruction, name, known["a"]))
        # Or else `lda (10)` would pass for `lda 10`.
        for mode, pattern in {"(w)": "(expr)", "(z),y": "(expr), 'y'", "": "(expr), 'x'"}.items():
            if mode not in known:
                regmn(name, pattern, partial(no_such_mode, name))
    for name, opcode in zip(IMPLIED[::2], IMPLIED[1::2]):
        regmn(name, "", partial(instruction, name, int(opcode, 16)))
    for condition, opcode in BRANCHES.items():
        regmn("b" + condition, "u16", partial(branch, opcode))
        regmn("j" + condition, "u16", partial(branch_anywhere, opcode))

    for name, bits in {".byte": 8, ".word": 16}.items():
        regmn(name, "any...", lambda *values, n=bits: cdfg.asm(".data n, values", n=n, values=values))
  ?>
}
