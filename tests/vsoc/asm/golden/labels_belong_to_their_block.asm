[main:a] {
  [x] .word x         ; encodes: 0x00
  {
    .word x, max      ; encodes: 0x03 0x04
    [x] .word main    ; encodes: 0x00
  }
  [max] .word x       ; encodes: 0x00
  .word far:b         ; encodes: 0x02
}
[:b] .wordsize 16
[near:b] .word 5, 6   ; encodes: 0x0005 0x0006
[far:b] .word near    ; encodes: 0x0000
