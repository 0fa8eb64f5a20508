[:a] .org 0x10
[first:a] .word first, main, aligned, last   ; encodes: 0x10 0x14 0x18 0x02
[main:a] .word here                          ; encodes: 0x14
[aligned:a] {
  .align 4, 0xee                             ; encodes: 0xee 0xee 0xee
  .reserve 3
  .word here, before                         ; encodes: 0x1b 0x1d
  [before]
}
[last:a] {
  .org 2
  .word last                                 ; encodes: 0x02
}
