"""The last step: linked programs become files, drawings and warnings."""
