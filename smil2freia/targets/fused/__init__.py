"""The target `fused`: C for the program, and vector C++ from Hisui for its kernels."""
