"""Judges what a cell computed against the NumPy reference. docs/agreement.md explains how."""
