[main:a] .repeat 100000 {   ; error: blocks and macros expand to more than 2,500,000 statements
  .repeat 100000 { .word 1 }
}
