"""The target `vsoc`: the chip looks at a script's input, and computes the front of its graph.

scene       marks where the input's pixels are first needed
cut         chooses what the chip computes and sends; the rest is left to `fusion`
columns     a kernel's operators as Python for the PE array
skeleton    the three ASIPs' programs around that, and the decoder of what they send
runtime     answers the compiled program when it asks for a frame
schedule    holds the divided program, and gives the code of each side
explain     puts the cut into words, and measures a frame
target      what the commands and `jit` call
"""
