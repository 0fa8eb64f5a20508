[:a] <?python import math ?>
[main:a] {
  .word "aé", b"\x00", 'c'                           ; encodes: 0x61 0xc3 0xa9 0x00 0x63
  .word [round(9 * math.sin(n)) for n in range(3)]   ; encodes: 0x00 0x08 0x08
  .word [1, end, main + 2], range(2)                 ; encodes: 0x01 0x15 0x02 0x00 0x01
  .data 16, 0x1234, [-2]                             ; encodes: 0x12 0x34 0xff 0xfe
  .fill 2, -1                                        ; encodes: 0xff 0xff
  .repeat 2, n { .word n + 5 }                       ; encodes: 0x05 0x06
  [end]
}
[:little] { .wordsize 12
            .endian little }
[main:little] .data 24, 0x123456, main + 1           ; encodes: 0x456 0x123 0x001 0x000
