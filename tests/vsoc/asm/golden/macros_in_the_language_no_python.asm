; A processor that is described without any Python.
[:cpu] {
  .type reg, a, b, sp = 7
  .macro ld r:reg, #n:i8 { .bits 0001 0, r:u3, n:i8 }
  .macro ld r:reg, offset:s4(base:reg) { .bits 0010 0, r:u3, offset:s4, 0, base:u3 }
  .macro ld r:reg, [base:reg], 'up' { .bits 11, r:u3, base:u3 }
  .macro clear r { ld r, #0 }
  .macro either operand { ld a, operand }
  .macro spin n:expr {
    [own] .word own, n
  }
  .macro twice body:block { .repeat 2 { .embed body } }
  .macro opcode name, number:u8 { .macro name { .bits number:u8 } }
  opcode halt, 0x76
  .macro count n:int { .if n { .word n
                               count n - 1 } }
}
[main:cpu] {
  [own] ld sp, #-1      ; encodes: 0x17 0xff
  ld b, -2(sp)          ; encodes: 0x21 0xe7
  ld b, (1 + 2) ( a )   ; encodes: 0x21 0x30
  ld a, [b], up         ; encodes: 0xc1
  clear b               ; encodes: 0x11 0x00
  either #'A'           ; encodes: 0x10 0x41
  either 1(b)           ; encodes: 0x20 0x11
  spin own + 1          ; encodes: 0x0d 0x01
  twice {
    .word own           ; encodes: 0x00 0x00
  }
  halt                  ; encodes: 0x76
  count 3               ; encodes: 0x03 0x02 0x01
}
