"""A folder for each target. `registry.py` lists them, and `driver/target.py` says what they do."""
