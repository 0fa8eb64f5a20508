"""Plain twins and recorded results, which say what the right answer is."""
