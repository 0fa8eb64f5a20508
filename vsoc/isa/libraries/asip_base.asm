; The core that all three ASIPs share, and the arithmetic that it has no instruction for.
; A routine takes program memory only if something calls it.
[:asip] {
  .wordsize 32
  <?python
    from vsoc.isa.describe import describe
    _base_instructions = describe("base", cdfg, regmn, regtype)

    # The translator's first values of data memory. The host finds them among the constants.
    def _preset(at, *words):
        lines = (f".const _word_{at + n}, {word}" for n, word in enumerate(words) if word)
        cdfg.asm("\n".join(lines))
    regmn(".preset", "int, int...", _preset)
  ?>
}

; a b -- a*b
[int_mul:asip] {
  push 0            ; a b product
  [next_bit]
  pick 1
  and 1
  jz skip
  pick 2
  add
  [skip]
  pick 2
  shl 1
  put 2
  pick 1
  shr 1
  dup
  put 2
  jnz next_bit
  slide 2
  ret
}

; a b -- a//b a%b, rounding down as Python does
[int_divmod:asip] {
  dup
  jnz divisible
  trap 0
  [divisible]
  .repeat 2 {       ; the magnitudes, taken as unsigned so that -32768 has one
    pick 1
    dup
    neg
    max
  }
  push 0            ; a b q d r: the dividend leaves q at the top as the quotient enters it
  push 16
  loop {
    shl 1
    pick 2
    shr 15
    or
    pick 2
    shl 1
    put 2
    dup
    pick 2
    geu
    jz too_small
    pick 1
    sub
    pick 2
    or 1
    put 2
    [too_small]
  }
  pick 4
  pick 4
  xor
  lt 0
  jz rounded        ; equal signs
  pick 2
  neg
  put 2
  dup
  jz rounded        ; no remainder
  pick 2
  sub 1
  put 2
  pick 1
  swap
  sub
  [rounded]
  pick 3
  lt 0
  jz signed
  neg               ; the remainder has the divisor's sign
  [signed]
  put 2             ; a r q d
  drop 1
  put 1
  ret
}

; a b -- a//b
[int_div:asip] {
  call int_divmod
  drop 1
  ret
}

; a b -- a%b
[int_mod:asip] {
  call int_divmod
  slide 1
  ret
}
