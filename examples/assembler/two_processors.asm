; A RISC-V host and a 6502 in one file. The host hands the 6502 the address of a routine to run.
;
;   vsoc asm two_processors.asm -o out -f hex -f lst -f svg
[:host] .import "rv32i"
[:io] .import "mos6502"

[main:host] {
  .org 0x8000_0000
  .const mailbox, 0x1000_0000
  lui t0, %hi(mailbox)
  li t1, checksum:io
  sh t1, %lo(mailbox)(t0)
  [idle] j idle
}

[:io] .org 0
[routine:io] .reserve 2
[sum:io] .reserve 1

[main:io] {
  .org $f000
  .const mailbox, $8000
  [wait]
  lda mailbox + 1
  beq wait
  sta routine + 1
  lda mailbox
  sta routine
  jmp (routine)
}

[checksum:io] {
  ldx #end - message
  lda #0
  .attribute loop {
    [next]
    eor message - 1, x
    dex
    bne next
  }
  sta sum
  [done] jmp done
  [message] .byte "light to bits"
  [end]
}

[vectors:io] {
  .org $fffa
  .word main, main, main
}
