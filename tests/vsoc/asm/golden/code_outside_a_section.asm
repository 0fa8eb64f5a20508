.word 1   ; error: unexpected '.word'
