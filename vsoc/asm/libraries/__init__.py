"""An exported library holds sources and their assembled graphs, so that importing it is quick."""
