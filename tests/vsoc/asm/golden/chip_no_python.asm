[:simd] .import "asip_simd"
[:simd] <?python print("no") ?>        ; error: this is a Python segment, and Python is turned off
[main:simd] {
  push max(2 ** 3, -1) if 0 < 1 <= 2 and not defined("x") else ord("a")
  push (1).real                        ; error: '1 .real' is more than arithmetic, and Python is turned off
  push 0 and [1][0]                    ; error: '0 and [1][0]' is more than arithmetic, and Python is turned off
  push pow(2, 3)                       ; error: 'pow(2, 3)' is more than arithmetic, and Python is turned off
  push main + len("a")                 ; error: 'main + len('a')' is more than arithmetic, and Python is turned off
  push 9 ** 9 ** 9                     ; error: the result would have more than 65536 bits
  push 1 << (1 << 40)                  ; error: the result would have more than 65536 bits
  .word "a" * 5                        ; error: ''a'' is more than arithmetic, and Python is turned off
}
