[:simd] .import "asip_simd"
[main:simd] {
  push 65536          ; error: the operand 65536 is not between -32768 and 65535
  pe.shl r0, r0, 8    ; error: the operand 8 is not between 0 and 7
  row.reset           ; error: 'simd' has no operation 'row.reset'
}
[main:asip4] nop      ; error: unknown namespace 'asip4'
