"""Frameworks run only in worker processes. `pool` and `process` are the harness's side."""
