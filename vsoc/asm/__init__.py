"""This is a retargetable assembler for several processors at once. It knows nothing of our chip.

It follows Reichel et al., "Software Environment for Holistic Vision-System-on-Chip Programming"
(2016).

Each processor is a namespace with three pools: operand types, operations and control-flow graphs. A
statement calls the operation that fits its operands, which adds nodes to the current graph. Python
segments in the source fill the pools. Addresses are settled once all input has been read.

    assembler     runs the steps below, and `loader` takes each file through the first two
    parse/        text to sections of statements
    expand/       statements to nodes, by calling the operation that fits each
    link/         nodes to words
    output/       words to files and warnings

    ir/           the namespaces, graphs and values that the steps share
    directives/   the operations that are built in
    libraries/    exported libraries
"""
