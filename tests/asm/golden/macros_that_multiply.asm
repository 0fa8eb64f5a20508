[main:a] .repeat 100000 {
  .repeat 100000 { .word 1 }   ; error: these repeats come to 10,000,000,000 turns
}
