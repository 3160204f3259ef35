"""Judges a port against its original: a reference that a framework serves, in float64."""
