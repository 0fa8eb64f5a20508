[:a] <?python regmn("again", "", lambda: cdfg.asm("again\nagain")) ?>
[main:a] again   ; error: blocks and macros nest more than 64 deep
