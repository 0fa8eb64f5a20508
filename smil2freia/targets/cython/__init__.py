"""The target `cython`: Python over the Cython wrapper of FREIA, which Cython then compiles."""
