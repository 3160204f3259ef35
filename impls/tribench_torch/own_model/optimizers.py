"""An optimiser's settings, in the words that all three frameworks are compared in."""

from typing import Any

import torch

from tribench_shared.own_model.access import decay_in_words

NAMES = {"lr": "learning rate", "eps": "epsilon", "alpha": "the squares' decay"}


def settings(model: Any, optimizer: Any) -> dict[str, Any]:
    candidates = optimizer if isinstance(optimizer, tuple | list) else [optimizer]
    optimizer = next((o for o in candidates if isinstance(o, torch.optim.Optimizer)), None)
    if optimizer is None:
        return {}
    group, name = optimizer.param_groups[0], type(optimizer).__name__.removesuffix("W")
    keys = (*NAMES, "betas", "momentum", "dampening", "nesterov", "amsgrad", "centered")
    found = {"the optimiser": name} | {
        NAMES.get(key, key): group[key] for key in keys if key in group
    }
    is_decoupled = group.get("decoupled_weight_decay", False)
    found["weight decay"] = decay_in_words(group.get("weight_decay"), is_decoupled)
    if name in ("Adam", "RMSprop"):
        found["epsilon's place"] = "outside the root"
    return found
