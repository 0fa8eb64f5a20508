; The first form fits only while it is not taken, which would send a naive linker round in circles.
[main:a] {
  .choose {
    { .assert end == 2
      .word 1 }
    .word 2, 2             ; encodes: 0x02 0x02
  }
  [end]
  .choose {
    .bits 0000, 16:u4
    .choose {
      .bits 0000, last + 16:u4
      .bits 0000000, last:u1
    }
    .word 3, last          ; encodes: 0x03 0x04
  }
  [last] .choose {
    .word 4                ; encodes: 0x04
    .word 5
  }
}
