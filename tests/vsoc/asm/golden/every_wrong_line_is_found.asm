[main:a] {
  loop: .word 1    ; error: unexpected ':'
  .word "open      ; error: this string is not closed on its line
  [1] .word 2      ; error: unexpected '[1]'
}
