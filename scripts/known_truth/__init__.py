"""The parts of recovery.py. A new model needs a class in families.py, and cells in cells.py."""
