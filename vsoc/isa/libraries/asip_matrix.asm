; The instructions of the matrix ASIP.
[:asip] {
  .import "asip_base"
  <?python
    from vsoc.isa.describe import describe
    _matrix_instructions = describe("matrix", cdfg, regmn, regtype)
  ?>
}
