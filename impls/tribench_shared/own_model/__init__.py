"""Runs a user's own model, and looks inside it so that a port can be compared with its original."""
