"""Boxes, their overlap and their suppression, in NumPy."""
