[main:a] {
  { [twin] } { [twin] }
  .word twin        ; error: several blocks have a label 'twin'
  .word inner       ; error: unknown label 'inner'
  .word main:b      ; error: the namespace 'b' has no sections
}
[other:a] { [inner] }
