"""Judges what a cell computed against a reference. docs/agreement.md explains how."""
