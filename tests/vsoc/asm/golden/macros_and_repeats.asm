[:a] {
  .const size, 2
  <?python
    squares = [n * n for n in range(9)]
    regmn("here", "int", lambda n: cdfg.asm(f"[own] .word own + {n}"))
  ?>
}
[main:a] {
  .repeat size { .word squares[3] }   ; encodes: 0x09 0x09
  here 16                             ; encodes: 0x12
  here 16                             ; encodes: 0x13
}
