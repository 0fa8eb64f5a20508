; An 8-bit accumulator machine with instructions of one and two bytes.
[:cpu] <?python
  regtype("reg", ["A", "B"])

  def f_add(r1, r2):
      cdfg.insert_node("add").sem.opc("1001 10%d%d" % (r1, r2))

  def f_add_number(r, n):
      cdfg.insert_node("add").sem.opc("1100 000").field(r, 1).field(n, 8, low=-128)

  def f_jump(target):
      cdfg.insert_node("jump").sem.opc("1111 0000").field(target, 8)

  regmn("add", "reg, reg", f_add)
  regmn("add", "reg, expr", f_add_number)
  regmn("jump", "expr", f_jump)
?>
[table:cpu] .word 1, ord(","), -1   ; encodes: 0x01 0x2c 0xff
[main:cpu] {
  add A, B                          ; encodes: 0x99
  [again] add B, -2                 ; encodes: 0xc1 0xfe
  add A, table + 1                  # encodes: 0xc0 0x08
  jump again                        ; encodes: 0xf0 0x01
}
