"""Names the cause of a difference in the forward pass, where the numbers or settings show it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tribench.agreement.ports.measures import VALUES, apart, common_factor
from tribench.differences import here_and_there
from tribench.interface import Array
from tribench.own_models import Layer

OPTIONS = (
    "stride",
    "dilation",
    "groups",
    "padding",
    "padding_mode",
    "heads",
    "activation",
    "reset_after",
    "reversed",
)
WHERE_LACKING = {"padding_mode": "zeros", "padding_idx": None, "mask_zero": False}
SAME_PADDING = (
    "With a stride, `same` pads more at the end than at the start, where PyTorch pads both alike. "
    "Give the padding in numbers, or in Keras with a ZeroPadding layer."
)
REORDERED = "the same values in another order, as when one model flattens with its channels first"
REORDERED_REMEDY = (
    "PyTorch flattens (channels, height, width); transpose to match before flattening."
)


def of_option(key: str, there: Layer, here: Layer) -> str:
    """Empty unless it is known to differ."""
    a, b = (WHERE_LACKING | layer.options for layer in (there, here))
    return here_and_there(key, b[key], a[key]) if key in a and key in b and a[key] != b[key] else ""


def of_layer(there: Layer, here: Layer, inputs: list[Array | None]) -> tuple[str, str]:
    """The cause, and a remedy. `inputs` are the two layers' own."""
    a, b = there.options, here.options
    differing = [key for key in OPTIONS if of_option(key, there, here)]
    theirs, ours = inputs
    if "padding" in differing and theirs is not None and ours is not None:
        is_padded_before = theirs.shape != ours.shape and len(differing) > 1
        if is_padded_before or _margins(there, theirs) == _margins(here, ours):
            differing.remove("padding")
    cause = ", and ".join(of_option(key, there, here) for key in differing)
    is_strided_same = "same" in (a.get("padding"), b.get("padding")) and max(b["stride"]) > 1
    remedy = SAME_PADDING if "padding" in differing and is_strided_same else ""
    if not cause and here.kind in ("GRU", "LSTM"):
        cause = "the same input gives another output: see the mask, first state and gates' order"
    elif not cause and here.kind == "attention":
        cause = "the same query gives another output: see the mask, scale, keys and values"
    return cause or "the same input gives another output", remedy


def between(source: Array | None, got: Array, expected: Array) -> tuple[str, str]:
    """`source` is the output of the layer before, which was the same in both models."""
    if source is not None:
        here, there = (_function_from(source, each, in_any_order=True) for each in (got, expected))
        if here and there and here != there:
            return here_and_there("the activation", here, there), ""
    if name := _function_from(expected, got):
        return f"{name} is applied here, and not in the original", ""
    if name := _function_from(got, expected):
        return f"{name} is applied in the original, and not here", ""
    if apart(np.sort(got, axis=None), np.sort(expected, axis=None)) <= VALUES:
        return REORDERED, REORDERED_REMEDY
    if factor := common_factor(got, expected):
        return f"the values are {factor:.4g} times the original's", ""
    return "the values differ: see any activation, scale, mask, pooling or residual sum there", ""


def _margins(layer: Layer, x: Array) -> list[tuple[int, ...]]:
    """A convolution's padding before and after each axis, however it was written."""
    padding, stride, dilation = (layer.options[key] for key in ("padding", "stride", "dilation"))
    if not isinstance(padding, str):
        return [tuple(np.broadcast_to(each, 2)) for each in padding]
    sizes = np.array(layer.tensors["kernel"].shape[:-2])
    reach = np.multiply(dilation, sizes - 1)
    if padding != "same":
        return [(each if padding == "causal" else 0, 0) for each in reach]
    totals = (reach - np.subtract(x.shape[-1 - len(sizes) : -1], 1) % stride).clip(0)
    return [(total // 2, total - total // 2) for total in totals]


def _function_from(x: Array, y: Array, in_any_order: bool = False) -> str | None:
    from scipy import special  # slow to import

    functions: dict[str, Callable[[], Array]] = {
        "none": lambda: x,
        "ReLU": lambda: x.clip(0),
        "exact GELU": lambda: x * special.ndtr(x),
        "GELU by tanh": lambda: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
        "SiLU": lambda: x * special.expit(x),
        "tanh": lambda: np.tanh(x),
        "sigmoid": lambda: special.expit(x),
        "ELU": lambda: np.where(x > 0, x, np.expm1(x.clip(None, 0))),
        "leaky ReLU of slope 0.01": lambda: np.maximum(x, 0.01 * x),
        "leaky ReLU of slope 0.2": lambda: np.maximum(x, 0.2 * x),
        "leaky ReLU of slope 0.3": lambda: np.maximum(x, 0.3 * x),
        "softmax": lambda: special.softmax(x, axis=-1),
        "log-softmax": lambda: special.log_softmax(x, axis=-1),
    }
    if x.size != y.size or x.dtype.kind != "f":
        return None
    order: Any = partial(np.sort, axis=None) if in_any_order else np.asarray
    errors = {name: apart(order(y), order(function())) for name, function in functions.items()}
    return min(errors, key=errors.__getitem__) if min(errors.values()) <= VALUES else None
