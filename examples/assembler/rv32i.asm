; RV32I, the RISC-V base integer instruction set, with the usual pseudo-instructions.
; Operands are written as for GNU as. A branch that is out of range becomes a branch over a jump.
[:rv32i] {
  .wordsize 8
  .endian little
  .capacity 1 << 32

  <?python
    from functools import partial
    from itertools import combinations

    ABI_NAMES = (
        "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 "
        "a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
    ).split()
    ZERO, RA, T1 = 0, 1, 6
    regtype(
        "reg",
        {f"x{n}": n for n in range(32)} | {name: n for n, name in enumerate(ABI_NAMES)} | {"fp": 8},
    )

    def lower(value):
        return ((value & 0xFFF) ^ 0x800) - 0x800

    def upper(value):
        """One more where the lower part is negative, so that the two add up."""
        return (value + 0x800) >> 12 & 0xFFFFF

    regform("imm12", "s12")
    regform("imm12", "%'lo'(expr)", lower)
    regform("imm20", "u20")
    regform("imm20", "%'hi'(expr)", upper)
    regform("memory", "(reg)", lambda base: (0, base))
    regform("memory", "imm12(reg)", lambda offset, base: (offset, base))

    # ---- The six formats ----

    def r_type(funct7, funct3, opcode, rd, rs1, rs2):
        sem = cdfg.insert_node("R").sem.field(funct7, 7).field(rs2, 5).field(rs1, 5)
        sem.field(funct3, 3).field(rd, 5).field(opcode, 7)

    def i_type(funct3, opcode, rd, rs1, imm):
        node = cdfg.insert_node("I")
        node.sem.slice(imm, 11, 0).field(rs1, 5).field(funct3, 3).field(rd, 5).field(opcode, 7)
        return node

    def s_type(funct3, rs2, memory):
        offset, base = memory
        sem = cdfg.insert_node("S").sem.slice(offset, 11, 5).field(rs2, 5).field(base, 5)
        sem.field(funct3, 3).slice(offset, 4, 0).opc("0100011")

    def b_type(funct3, rs1, rs2, target):
        offset = target - cdfg.here()
        node = cdfg.insert_node("B")
        node.sem.check(offset, -4096, 4094, step=2, name="the distance")
        node.sem.slice(offset, 12, 12).slice(offset, 10, 5).field(rs2, 5).field(rs1, 5)
        node.sem.field(funct3, 3).slice(offset, 4, 1).slice(offset, 11, 11).opc("1100011")
        node.targets.append(target)

    def u_type(opcode, rd, imm):
        cdfg.insert_node("U").sem.slice(imm, 19, 0).field(rd, 5).field(opcode, 7)

    def jal(rd, target):
        offset = target - cdfg.here()
        node = cdfg.insert_node("J")
        node.sem.check(offset, -(1 << 20), (1 << 20) - 2, step=2, name="the distance")
        node.sem.slice(offset, 20, 20).slice(offset, 10, 1).slice(offset, 11, 11)
        node.sem.slice(offset, 19, 12).field(rd, 5).opc("1101111")
        goes(node, rd, target)

    def goes(node, link, *target):
        """With a return address it is a call, and without one a jump."""
        node.falls_through = link != ZERO
        (node.calls if link else node.targets).extend(target)

    # ---- Instructions ----

    lui, auipc, addi = partial(u_type, 0x37), partial(u_type, 0x17), partial(i_type, 0, 0x13)

    def jalr(rd, rs1, offset=0, *target):
        goes(i_type(0, 0x67, rd, rs1, offset), rd, *target)

    def load(funct3, rd, memory):
        i_type(funct3, 0x03, rd, memory[1], memory[0])

    def branch(funct3, rs1, rs2, target):
        def over_a_jump():
            after = cdfg.new_label()
            b_type(funct3 ^ 1, rs1, rs2, after)
            jal(ZERO, target)
            cdfg.place(after)

        cdfg.choose(lambda: b_type(funct3, rs1, rs2, target), over_a_jump)

    regmn("lui", "reg, imm20", lui)
    regmn("auipc", "reg, imm20", auipc)
    regmn("jal", "reg, expr", jal)
    regmn("jalr", "reg, memory", lambda rd, memory: jalr(rd, memory[1], memory[0]))
    regmn("jalr", "reg, reg, imm12", jalr)
    for name, funct3 in dict(beq=0, bne=1, blt=4, bge=5, bltu=6, bgeu=7).items():
        regmn(name, "reg, reg, expr", partial(branch, funct3))
    for name, funct3 in dict(lb=0, lh=1, lw=2, lbu=4, lhu=5).items():
        regmn(name, "reg, memory", partial(load, funct3))
    for name, funct3 in dict(sb=0, sh=1, sw=2).items():
        regmn(name, "reg, memory", partial(s_type, funct3))
    for name, funct3 in dict(addi=0, slti=2, sltiu=3, xori=4, ori=6, andi=7).items():
        regmn(name, "reg, reg, imm12", partial(i_type, funct3, 0x13))
    for name, functs in dict(slli=(0, 1), srli=(0, 5), srai=(32, 5)).items():
        regmn(name, "reg, reg, u5", partial(r_type, *functs, 0x13))
    for funct3, name in enumerate("add sll slt sltu xor srl or and".split()):
        regmn(name, "reg, reg, reg", partial(r_type, 0, funct3, 0x33))
    for name, funct3 in dict(sub=0, sra=5).items():
        regmn(name, "reg, reg, reg", partial(r_type, 32, funct3, 0x33))

    accesses = ["".join(some) for count in range(1, 5) for some in combinations("iorw", count)]
    regtype("access", {some: sum(8 >> "iorw".index(c) for c in some) for some in accesses})
    regmn("fence", "access, access", lambda old, new: i_type(0, 0x0F, 0, 0, old << 4 | new))
    regmn("fence.tso", "", lambda: i_type(0, 0x0F, 0, 0, 0x833))
    regmn("ecall", "", lambda: i_type(0, 0x73, 0, 0, 0))
    regmn("ebreak", "", lambda: i_type(0, 0x73, 0, 0, 1))

    # ---- Pseudo-instructions of two words ----

    def load_constant(rd, value):
        if isinstance(value, int) and upper(value) == 0:
            return addi(rd, ZERO, lower(value))
        lui(rd, upper(value))
        if not isinstance(value, int) or lower(value) != 0:
            addi(rd, rd, lower(value))

    def relative(rd, target):
        """Put most of an address in a register, and return the rest."""
        offset = target - cdfg.here()
        auipc(rd, upper(offset))
        return lower(offset)

    regmn("li", "reg, s12", lambda rd, value: addi(rd, ZERO, value))
    regmn("li", "reg, i32", load_constant)
    regmn("la", "reg, u32", lambda rd, target: addi(rd, rd, relative(rd, target)))
    regmn("call", "u32", lambda target: jalr(RA, RA, relative(RA, target), target))
    regmn("tail", "u32", lambda target: jalr(ZERO, T1, relative(T1, target), target))

    for name, bits in {".byte": 8, ".half": 16, ".word": 32}.items():
        regmn(name, "any...", lambda *values, n=bits: cdfg.asm(".data n, values", n=n, values=values))
  ?>

  .macro nop { addi zero, zero, 0 }
  .macro fence { fence iorw, iorw }
  .macro mv rd:reg, rs:reg { addi rd, rs, 0 }
  .macro not rd:reg, rs:reg { xori rd, rs, -1 }
  .macro neg rd:reg, rs:reg { sub rd, zero, rs }
  .macro seqz rd:reg, rs:reg { sltiu rd, rs, 1 }
  .macro snez rd:reg, rs:reg { sltu rd, zero, rs }
  .macro sltz rd:reg, rs:reg { slt rd, rs, zero }
  .macro sgtz rd:reg, rs:reg { slt rd, zero, rs }

  .macro beqz rs:reg, target:expr { beq rs, zero, target }
  .macro bnez rs:reg, target:expr { bne rs, zero, target }
  .macro blez rs:reg, target:expr { bge zero, rs, target }
  .macro bgez rs:reg, target:expr { bge rs, zero, target }
  .macro bltz rs:reg, target:expr { blt rs, zero, target }
  .macro bgtz rs:reg, target:expr { blt zero, rs, target }
  .macro bgt a:reg, b:reg, target:expr { blt b, a, target }
  .macro ble a:reg, b:reg, target:expr { bge b, a, target }
  .macro bgtu a:reg, b:reg, target:expr { bltu b, a, target }
  .macro bleu a:reg, b:reg, target:expr { bgeu b, a, target }

  .macro j target:expr { jal zero, target }
  .macro jal target:expr { jal ra, target }
  .macro jr rs:reg { jalr zero, rs, 0 }
  .macro jalr rs:reg { jalr ra, rs, 0 }
  .macro ret { jalr zero, ra, 0 }
}
