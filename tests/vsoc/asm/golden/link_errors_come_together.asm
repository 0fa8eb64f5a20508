[:a] .capacity 8
[main:a] {
  .word 1, 2, 3, 4
  .org 2
  .word 5, 6               ; error: the address 0x2 is taken
  .word nowhere            ; error: unknown label 'nowhere'
  .word end * 100          ; error: the word 900 is not between -128 and 255
  .word [7][end - 8]       ; error: IndexError: list index out of range
  .assert end < 9, "long"  ; error: long
  .fill 2                  ; error: this does not fit: 'a' has 8 words
  [end]
}
