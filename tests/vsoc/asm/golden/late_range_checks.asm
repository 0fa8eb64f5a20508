[:a] <?python regmn("nibble", "", lambda: cdfg.insert_node("nibble").sem.opc("1111")) ?>
[main:a] {
  .word end + 255   ; error: the word 256 is not between -128 and 255
  nibble            ; error: 'nibble' has 4 bits, but words have 8
  [end]
}
