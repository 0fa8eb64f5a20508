[main:a] {
  { [inner] }
  .word inner       ; error: unknown label 'inner'
  .word main:b      ; error: the namespace 'b' has no sections
}
