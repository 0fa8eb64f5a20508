"""The translator turns Python functions into assembler, from their bytecode.

It follows the section "Python integration" of Reichel et al. (2016). docs/translator.md has the
steps.
"""
