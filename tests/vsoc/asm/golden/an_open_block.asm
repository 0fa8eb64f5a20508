[main:a] {   ; error: this '{' is never closed
  { .word 1 }
[next:a] {}
