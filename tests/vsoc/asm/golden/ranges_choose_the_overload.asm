[:a] {
  .macro put n:u16 { .word 2, n & 255, n >> 8 }
  .macro put n:u8 { .word 1, n }
  .macro put n:s8 { .word 3, n }
}
[main:a] {
  put 255          ; encodes: 0x01 0xff
  put 256          ; encodes: 0x02 0x00 0x01
  put -1           ; encodes: 0x03 0xff
  put near         ; encodes: 0x01 0xff
  put far          ; encodes: 0x02 0x01 0x01
  .reserve 243
  [near] .reserve 2
  [far]
}
