"""Python functions to assembler, from their bytecode.

After the section "Python integration" of Reichel et al. (2016). docs/translator.md has the steps.
"""
