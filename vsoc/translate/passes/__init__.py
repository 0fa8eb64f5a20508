"""Each pass turns IR into IR. analysis.py, unit.py and passes/optimise.py give their order."""
