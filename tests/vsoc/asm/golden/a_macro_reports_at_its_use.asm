[:a] {
  .macro small n:expr { .bits 0000, n:u4 }
  .macro outer n { small n }
  .macro broken { nonsense }
  .macro twice x, x {}      ; error: the macro has two parameters called 'x'
  .macro typo x:regg {}     ; error: unknown operand type 'regg'
  .macro bare               ; error: a macro needs a name and, on the same line, a '{'
}
[main:a] {
  outer 16                  ; error: the operand 16 is not between 0 and 15
  broken                    ; error: 'a' has no operation 'nonsense'
  outer nowhere             ; error: unknown label 'nowhere'
  .bits 12                  ; error: '12' is not a field
}
