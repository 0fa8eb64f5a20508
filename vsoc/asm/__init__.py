"""A retargetable assembler for several processors at once. It knows nothing of our chip.

After Reichel et al., "Software Environment for Holistic Vision-System-on-Chip Programming" (2016).
Each processor is a namespace with three pools: operand types, operations and control-flow graphs. A
statement calls the operation that fits its operands, which adds nodes to the current graph. Python
segments in the source fill the pools. Addresses are settled once all input has been read.
"""
