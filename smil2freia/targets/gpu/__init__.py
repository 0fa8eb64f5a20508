"""The target `opencl`: C for the host, and OpenCL from Hisui for its kernels."""
