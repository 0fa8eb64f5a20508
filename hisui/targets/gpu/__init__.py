"""The `opencl` target: a printer for the GPU's loop IR, and in `runtime` what launches kernels.

The choices are made in hisui/schedule/gpu/ and carried out in hisui/loops/gpu/.
"""
