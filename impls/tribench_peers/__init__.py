"""The usual ways to run the same models, for `tribench run --peers`. Imports no framework."""

from tribench.interface import Peer
from tribench.terms import Mode


def _keras(backend: str, mode: Mode) -> Peer:
    """At its best, and so with the flags and the allocator of `fused`."""
    requires, variables = ("tensorflow", "keras>=3.16"), (("KERAS_BACKEND", backend),)
    label = f"Keras on {backend}"
    return Peer(label, "keras_fit", backend, mode, "trained", requires, variables, tuned=True)


PEERS = [
    _keras("torch", "compiled"),
    _keras("tensorflow", "fused"),
    _keras("jax", "fused"),
    *(
        Peer(f"{framework} lstsq", "library_lstsq", framework, "eager", "solved")
        for framework in ("torch", "tensorflow", "jax", "numpy")
    ),
]
