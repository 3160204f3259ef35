"""An optimiser's settings, in the words that all three frameworks are compared in.

Optax keeps them only in the closures of its functions. They serve to name a cause, and only
amsgrad gives a verdict too, so a transformation that is not known here does no harm.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from tribench_shared.own_model.access import decay_in_words


def settings(model: Any, optimizer: Any) -> dict[str, Any]:
    chain = dict(_transformations(getattr(optimizer, "tx", None), set()))
    found: dict[str, Any] = {"weight decay": "0"} if chain else {}
    for name, kept in chain.items():
        if name in ("scale_by_adam", "scale_by_amsgrad"):
            found |= {"the optimiser": "Adam", "betas": (kept.get("b1"), kept.get("b2"))}
            found |= {"epsilon": kept.get("eps"), "epsilon's place": "outside the root"}
            found["amsgrad"] = name == "scale_by_amsgrad"
            if found["amsgrad"] and kept.get("bias_correction_nu", True):
                found["amsgrad"] = "taken after the bias correction"  # the others take it before
        elif name == "scale_by_rms":
            found |= {"the optimiser": "RMSprop", "the squares' decay": kept.get("decay")}
            place = "inside the root" if kept.get("eps_in_sqrt") else "outside the root"
            found |= {"epsilon": kept.get("eps"), "epsilon's place": place}
        elif name == "trace":
            found |= {"momentum": kept.get("decay"), "nesterov": kept.get("nesterov")}
        elif name == "add_decayed_weights" and not callable(decay := kept.get("weight_decay")):
            found["weight decay"] = decay_in_words(decay, is_decoupled="epsilon" in found)
        elif name == "scale" and isinstance(kept.get("step_size"), float):
            found["learning rate"] = -kept["step_size"]
    return found


def _transformations(value: Any, seen: set[int]) -> Iterator[tuple[str, dict[str, Any]]]:
    """In the order of the chain: the name of the function that made each, and its variables."""
    if isinstance(value, tuple | list):
        for each in value:
            yield from _transformations(each, seen)
    elif inspect.isfunction(value) and "update" in value.__name__ and id(value) not in seen:
        seen.add(id(value))
        kept = dict(inspect.getclosurevars(value).nonlocals)
        yield value.__qualname__.partition(".")[0], kept
        yield from _transformations(list(kept.values()), seen)
