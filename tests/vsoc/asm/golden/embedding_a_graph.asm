[main:a] {
  .word 9                 ; encodes: 0x09
  .embed pause
  .embed pause
  .word after             ; encodes: 0x08
}
[pause:a] {
  .word pause, inner      ; encodes: 0x01 0x03 0x04 0x06
  [inner] .word after     ; encodes: 0x08 0x08
}
[after:a] .word 7         ; encodes: 0x07
