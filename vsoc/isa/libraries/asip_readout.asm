; The instructions of the readout ASIP.
[:asip] {
  .import "asip_base"
  <?python
    from vsoc.isa.describe import describe
    describe("readout", cdfg, regmn, regtype)
  ?>
}
