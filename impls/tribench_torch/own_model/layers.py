"""PyTorch's stock layers, in the layout that all three frameworks are compared in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from tribench.interface import Array
from tribench.own_models import Layer, LayerKind
from tribench_shared.own_model.access import Part, Positions, present

NORMS: dict[type, LayerKind] = {
    nn.LayerNorm: "layer norm",
    nn.RMSNorm: "RMS norm",
    nn.GroupNorm: "group norm",
    **dict.fromkeys((nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d), "batch norm"),
}
RECURRENT: dict[type, LayerKind] = {
    **dict.fromkeys((nn.LSTM, nn.LSTMCell), "LSTM"),
    **dict.fromkeys((nn.GRU, nn.GRUCell), "GRU"),
}
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
STOCK = (nn.Linear, *CONVOLUTIONS, nn.Embedding, *NORMS, *RECURRENT, nn.MultiheadAttention)


def parts(model: nn.Module, at: Positions) -> Iterator[Part]:
    for name, module in model.named_modules():
        stock = next((each for each in STOCK if isinstance(module, each)), None)
        weight = getattr(module, "weight", None)
        if stock and (weight is None or at(weight) is not None):  # weight_norm computes its own
            yield _part(name or "model", module, stock, at)


def _part(name: str, module: Any, stock: type, at: Positions) -> Part:
    if stock in RECURRENT:
        return _recurrent(name, module, stock, at)
    if stock is nn.MultiheadAttention:
        layers, dropouts = [_attention(name, module, at)], {"plain": module.dropout}
        return Part(module, stock, layers, time_first=not module.batch_first, dropouts=dropouts)
    weight: Any = at(module.weight)
    bias = at(getattr(module, "bias", None))
    if stock is nn.Linear:
        layer = Layer(name, "dense", present({"kernel": weight.T, "bias": bias}))
    elif stock is nn.Embedding:
        layer = Layer(name, "embedding", {"table": weight}, {"padding_idx": module.padding_idx})
    elif stock in CONVOLUTIONS:
        kernel = np.moveaxis(weight, (1, 0), (-2, -1))
        keys = ("stride", "dilation", "groups", "padding", "padding_mode")
        options = {key: getattr(module, key) for key in keys}
        layer = Layer(name, "convolution", present({"kernel": kernel, "bias": bias}), options)
    else:
        layer = Layer(name, NORMS[stock], present({"scale": weight, "bias": bias}))
        layer.options["epsilon"] = module.eps
    if layer.kind == "group norm":
        layer.options["groups"] = module.num_groups
    elif layer.kind == "batch norm" and module.track_running_stats:
        statistics = {"running mean": module.running_mean, "running variance": module.running_var}
        layer.tensors |= present({role: at(buffer) for role, buffer in statistics.items()})
        # PyTorch's momentum is the share of the new batch; the others' is that of the old value.
        kept = 0.0 if module.momentum is None else 1 - module.momentum
        layer.options |= {"momentum": module.momentum, "kept": kept, "unbiased": True}
    channels_first = layer.kind in ("convolution", "group norm", "batch norm")
    return Part(module, stock, [layer], channels_first=channels_first)


def _recurrent(name: str, module: Any, stock: type, at: Positions) -> Part:
    def layer(name: str, suffix: str) -> Layer:
        def get(what: str) -> Any:
            return getattr(module, what + suffix, None)

        biases = [get("bias_ih"), get("bias_hh")]
        if RECURRENT[stock] == "LSTM" and module.bias and not biases[0].requires_grad:
            biases.reverse()  # they are only added, so the one that trains comes first
        weights: list[Any] = [at(get("weight_ih")), at(get("weight_hh"))]
        tensors = {"kernel": weights[0].T, "recurrent kernel": weights[1].T}
        tensors |= {"bias": at(biases[0]), "second bias": at(biases[1])}
        options = {"activation": "tanh", "reset_after": True, "reversed": "reverse" in suffix}
        return Layer(name, RECURRENT[stock], present(tensors), options)

    if not isinstance(module, nn.RNNBase):  # a cell, which is called for each time step
        return Part(module, stock, [layer(name, "")], is_compared=False)
    directions = ["", "_reverse"][: 1 + module.bidirectional]
    suffixes = [f"_l{i}{direction}" for i in range(module.num_layers) for direction in directions]
    is_single = len(suffixes) == 1
    layers = [layer(name if is_single else f"{name}.{end[1:]}", end) for end in suffixes]
    time_first = not module.batch_first
    return Part(module, stock, layers, is_single, False, time_first, module.dropout)


def _attention(name: str, module: Any, at: Positions) -> Layer:
    def thirds(variable: Any) -> list[Array] | list[None]:
        positions = at(variable)
        return [None] * 3 if positions is None else np.split(positions, 3)

    kernels: list[Any] = thirds(module.in_proj_weight)
    if module.in_proj_weight is None:  # where keys and values have widths of their own
        kernels = [at(getattr(module, f"{letter}_proj_weight")) for letter in "qkv"]
    kernels.append(at(module.out_proj.weight))
    biases = [*thirds(module.in_proj_bias), at(module.out_proj.bias)]
    tensors: dict[str, Array | None] = {}
    for part, kernel, bias in zip(
        ("query", "key", "value", "output"), kernels, biases, strict=True
    ):
        tensors |= {f"{part} kernel": kernel.T, f"{part} bias": bias}
    return Layer(name, "attention", present(tensors), {"heads": module.num_heads})
