[main:a] {
  .const x, y + 1     ; error: unknown label 'y'
  .const x, 1         ; error: 'x' is defined twice
  .else {}            ; error: this does not directly follow an .if or an .elif
  .if main {}         ; error: 'main' is not a number that is known here
  .assert 1 > 2       ; error: the assertion does not hold
  .error "stop {}"    ; error: stop {}
  .align 0            ; error: the count 0 is not between 1 and 16777216
  .fill 1 << 40       ; error: the count 1099511627776 is not between 0 and 16777216
  .org -1             ; error: there is no address -1
  .data 12, 1         ; error: values of 12 bits do not fill words of 8
  .word [1, 256]      ; error: the word 256 is not between -128 and 255
  .endian middle      ; error: the order is little or big, not 'middle'
  .type t, a, a       ; error: the type 't' has 'a' twice
  .embed main         ; error: the section 'main' would contain itself
  .embed nothing      ; error: there is no section 'nothing' to embed
  .flow jump, 0       ; error: .flow describes the instruction before it, and there is none
}
