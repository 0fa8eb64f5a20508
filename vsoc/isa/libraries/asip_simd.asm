; The instructions of the simd ASIP.
[:asip] {
  .import "asip_base"
  <?python
    from vsoc.isa.describe import describe
    _simd_instructions = describe("simd", cdfg, regmn, regtype)
  ?>
}
