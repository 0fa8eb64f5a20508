"""The `opencl` target: Hisui's IR as OpenCL C kernels, and what launches them.

`plan` merges stages with the common passes, and then gives each to the device or to the host
(`placement`). `tiles` groups those of the device, and `kernel` writes a group's code. `run` goes
through the plan, on images that move only when the other side asks for them (`memory`). Only
`device` knows pyopencl.
"""
