"""Experiments on tribench itself, behind the figures in docs/. Each is a script."""
