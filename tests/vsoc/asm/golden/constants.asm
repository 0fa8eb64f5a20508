[main:a] {
  .const size, end - main
  .default size, 9
  .default other, 7
  .word size, later, other, width:b + 1   ; encodes: 0x06 0x05 0x07 0x04
  .if other > 7 { .word 1 } .elif defined("other") {
    .word 2                               ; encodes: 0x02
  } .elif missing { .word 3 } .else { .word 4 }
  .if defined("none") { .error "no" }
  .else { .word 5 }                       ; encodes: 0x05
  [end]
  .const later, 5
}
[:b] .const width, 3
