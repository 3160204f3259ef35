"""An optimiser's settings, in the words that all three frameworks are compared in."""

from typing import Any

import keras

from tribench_shared.own_model.access import decay_in_words, name_of
from tribench_tensorflow.optimizers import PaperAdam

NAMES = {"rho": "the squares' decay"}


def settings(model: keras.Layer, optimizer: Any) -> dict[str, Any]:
    if not isinstance(optimizer, keras.Optimizer):
        return {}
    config, is_papers = optimizer.get_config(), isinstance(optimizer, PaperAdam)
    name = "Adam" if is_papers else type(optimizer).__name__.removesuffix("W")
    keys = (*NAMES, "epsilon", "momentum", "nesterov", "amsgrad", "centered")
    found = {"the optimiser": name} | {NAMES.get(k, k): config[k] for k in keys if k in config}
    if isinstance(config["learning_rate"], float):
        found["learning rate"] = config["learning_rate"]
    if "beta_1" in config:
        found["betas"] = float(config["beta_1"]), float(config["beta_2"])
    found["weight decay"] = decay_in_words(config["weight_decay"], is_decoupled=True)
    if any(variable.regularizer for variable in model.weights):
        found["weight decay"] = "a regulariser"
    if constraints := {name_of(v.constraint) for v in model.weights if v.constraint}:
        found["constraint"] = " and ".join(sorted(constraints))
    if is_papers:
        found |= {"epsilon": optimizer.paper_epsilon, "epsilon's place": "outside the root"}
    elif name in ("Adam", "RMSprop"):
        place = "before the bias correction" if name == "Adam" else "inside the root"
        found |= {"epsilon's place": place, "epsilon's place is fixed": True}
    if not is_papers:
        found["sums slices late"] = True
    found["the rate is inside the momentum"] = bool(config.get("momentum"))
    return found
