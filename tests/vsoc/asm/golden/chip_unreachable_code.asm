[:simd] .import "asip_simd"
[:matrix] .import "asip_matrix"
[main:simd] {
  push far:matrix
  jz 4
  jmp on
  nop               ; warning: this code is unreachable
  push 2
  [on] loop {
    leave
    nop             ; warning: this code is unreachable
    call lost
  }
  call int_mul
  ret
  .word table
  .attribute entry { halt }
}
[lost:simd] ret     ; warning: nothing leads to the section 'lost'
[table:simd] ret
[main:matrix] ret
[far:matrix] ret
