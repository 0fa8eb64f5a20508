"""What the Python API and the compiler both know about SMIL's operators."""
