"""Frameworks run only here, in disposable processes. `serve` and `bench` are their side."""
