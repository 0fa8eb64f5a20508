"""Runs a GPU schedule on an OpenCL device. Only `device` knows pyopencl."""
