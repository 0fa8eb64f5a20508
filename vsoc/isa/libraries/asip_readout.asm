; The instructions of the readout ASIP.
[:asip] {
  .import "asip_base"
  <?python
    from vsoc.isa.describe import describe
    _readout_instructions = describe("readout", cdfg, regmn, regtype)
  ?>
}
