"""A user's own models and steps, for the tests of `fuse`: the same names in each framework."""
