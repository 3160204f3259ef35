"""The usual ways to run the same models, for `tribench run --peers`. Imports no framework.

Each runs in the worker of its framework, with that framework's threads and flags.
"""

from tribench.interface import Peer


def _keras(backend: str, mode: str) -> Peer:
    requires, variables = ("tensorflow", "keras"), (("KERAS_BACKEND", backend),)
    return Peer(f"Keras on {backend}", "keras_fit", backend, mode, False, requires, variables)


PEERS = [
    Peer("plain PyTorch", "plain_loop", "torch", "eager", stock_allocator=True),
    _keras("torch", "compiled"),
    _keras("tensorflow", "fused"),
    _keras("jax", "fused"),
    *(
        Peer(f"{framework} lstsq", "library_lstsq", framework, "eager", closed_form=True)
        for framework in ("torch", "tensorflow", "jax", "numpy")
    ),
]
