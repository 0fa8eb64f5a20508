[main:a] {
  .macro tree depth:int {
    .if depth {
      tree depth - 1
      tree depth - 1
    }
  }
  tree 25   ; error: this macro leads to more than 200,000 uses of macros and parameters
}
