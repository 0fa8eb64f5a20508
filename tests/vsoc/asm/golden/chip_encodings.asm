[:asip2] .import "asip_simd"
[main:simd] {
  push -1                     ; encodes: 0x0200ffff
  add                         ; encodes: 0x20000000
  add 0x1234                  ; encodes: 0x40001234
  loop {                      ; encodes: 0x66000006
    pe.sub r3, 255, r1.right  ; encodes: 0x9a0dff41
    col.drain -16             ; encodes: 0xb1fffff0
  }
  sync asip3                  ; encodes: 0x70000002
}
