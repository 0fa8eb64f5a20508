[main:a] {
  .word 0                   ; encodes: 0x00
  .embed part
}
[part:a] {
  .word next, inner + 1     ; encodes: 0x03 0x05
  .if 1 { [next] .word 7 }  ; encodes: 0x07
  .attribute cold { [inner] }
}
