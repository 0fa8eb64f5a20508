"""A retargetable assembler for several processors at once. It knows nothing of our chip.

After Reichel et al., "Software Environment for Holistic Vision-System-on-Chip Programming" (2016).
Each processor is a namespace with three pools: operand types, operations and control-flow graphs. A
statement calls the operation that fits its operands, which adds nodes to the current graph. Python
segments in the source fill the pools. Addresses are settled once all input has been read.

    syntax, sources, loader             text to sections
    pools, patterns, operands           a statement to the operation that fits it
    expressions, arithmetic, values     operands to numbers, now or once addresses are known
    assembler, graph, cdfg              operations to nodes
    directives, data, macros            the operations that are built in
    layout, link, image                 nodes to words
    flow, output, drawing               words to warnings and files
    library, codec                      exported libraries
"""
