; The instructions of the matrix ASIP.
[:asip] {
  .import "asip_base"
  <?python
    from vsoc.isa.describe import describe
    describe("matrix", cdfg, regmn, regtype)
  ?>
}
