[:a] <?python
  regtype("reg", {"A": 0})
  regmn("inc", "reg", lambda r: [][r])
  regmn("bits", "str", lambda bits: cdfg.insert_node("bits").sem.opc(bits))
  regmn("bad", "", lambda: cdfg.asm("inc C"))
?>
[main:a] {
  dec A           ; error: 'a' has no operation 'dec'
  inc B           ; error: 'B' is not of type reg
  inc A, A        ; error: no form of 'inc' takes these operands
  inc A           ; error: IndexError: list index out of range
  bits "012"      ; error: the opcode '012' has characters other than 0 and 1
  bad             ; error: 'C' is not of type reg
  .word 256       ; error: the word 256 is not between -128 and 255
  .word 1.5       ; error: '1.5' is not an integer
  .word 1 +       ; error: '1 +' is not an expression
  .word 1,        ; error: missing operand
  .import "none"  ; error: there is no library 'none'
  [x] [x]         ; error: the label 'x' is defined twice
}
[main:a] {}       ; error: the label 'main' is defined twice
