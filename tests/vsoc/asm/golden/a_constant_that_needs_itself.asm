[main:a] {
  .const x, y + 1
  .const y, x
  .word x   ; error: 'y' is defined in terms of itself
}
