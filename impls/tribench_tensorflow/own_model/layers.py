"""Keras's stock layers, in the layout that all three frameworks are compared in."""

import re
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import layers

from tribench.own_models import Layer, LayerKind
from tribench_shared.own_model.access import Part, Positions, name_of, present

NORMS: dict[type, LayerKind] = {
    layers.LayerNormalization: "layer norm",
    layers.RMSNormalization: "RMS norm",
    layers.GroupNormalization: "group norm",
    layers.BatchNormalization: "batch norm",
}
RECURRENT: dict[type, LayerKind] = {
    **dict.fromkeys((layers.LSTM, layers.LSTMCell), "LSTM"),
    **dict.fromkeys((layers.GRU, layers.GRUCell), "GRU"),
}
DEPTHWISE = (layers.DepthwiseConv1D, layers.DepthwiseConv2D)
CONVOLUTIONS = (layers.Conv1D, layers.Conv2D, layers.Conv3D, *DEPTHWISE)
STOCK = (layers.Dense, *CONVOLUTIONS, layers.Embedding, *NORMS, *RECURRENT)


def named_layers(model: keras.Layer) -> list[tuple[str, Any]]:
    """By the name that their author gave them, or else by their attribute, within their parent."""
    found: dict[int, tuple[str, Any]] = {id(model): ("", model)}

    def visit(parent: str, holder: Any, attribute: str) -> None:
        if isinstance(holder, keras.Layer) and id(holder) not in found:
            name = attribute if attribute and _has_default_name(holder) else holder.name
            found[id(holder)] = f"{parent}.{name}".lstrip("."), holder
            visit_children(*found[id(holder)])
        elif isinstance(holder, list | tuple | dict):
            for key, each in holder.items() if isinstance(holder, dict) else enumerate(holder):
                visit(parent, each, attribute and f"{attribute}.{key}")

    def visit_children(path: str, layer: Any) -> None:
        for attribute, holder in vars(layer).items():
            if not attribute.startswith("_"):
                visit(path, holder, attribute)
        visit(path, getattr(layer, "layers", []), "")

    visit_children("", model)
    return list(found.values())


def _has_default_name(layer: keras.Layer) -> bool:
    letters = re.sub(r"_\d+$", "", layer.name).replace("_", "")
    return letters.endswith(type(layer).__name__.lower().replace("_", ""))


def parts(model: keras.Layer, at: Positions) -> Iterator[Part]:
    within: set[int] = set()
    for name, layer in named_layers(model):
        stock = next((s for s in (*STOCK, layers.MultiHeadAttention) if isinstance(layer, s)), None)
        if stock and layer.weights and id(layer.weights[0]) not in within:
            within |= set(map(id, layer.weights))  # an LSTM's cell is no layer of its own
            yield _part(name or "model", layer, stock, at)


def _part(name: str, layer: Any, stock: type, at: Positions) -> Part:
    if stock in RECURRENT:
        is_compared = isinstance(layer, layers.RNN) and not layer.go_backwards
        found, cell = _recurrent(name, layer, RECURRENT[stock], at), getattr(layer, "cell", layer)
        dropouts = {"plain": cell.dropout, "recurrent": cell.recurrent_dropout}
        return Part(layer, stock, [found], is_compared, dropouts=dropouts)
    if stock is layers.MultiHeadAttention:
        return Part(layer, stock, [_attention(name, layer, at)], dropouts={"plain": layer.dropout})
    if stock in NORMS:
        channels_first = stock in (layers.BatchNormalization, layers.GroupNormalization)
        found = _norm(name, layer, NORMS[stock], at)
        return Part(layer, stock, [found], channels_first=channels_first and layer.axis == 1)
    kernel: Any = at(layer.weights[0])
    if stock is layers.Embedding:
        found = Layer(name, "embedding", {"table": kernel}, {"mask_zero": layer.mask_zero})
        return Part(layer, stock, [found])
    if stock is layers.Dense:
        return Part(
            layer,
            stock,
            [Layer(name, "dense", present({"kernel": kernel, "bias": at(layer.bias)}))],
        )
    groups = kernel.shape[-2] if stock in DEPTHWISE else layer.groups
    kernel = kernel.reshape(*kernel.shape[:-2], 1, -1) if stock in DEPTHWISE else kernel
    options = {"stride": tuple(layer.strides), "dilation": tuple(layer.dilation_rate)}
    found = Layer(name, "convolution", present({"kernel": kernel, "bias": at(layer.bias)}))
    found.options = options | {"groups": groups, "padding": layer.padding}
    return Part(layer, stock, [found], channels_first=layer.data_format == "channels_first")


def _norm(name: str, layer: Any, kind: LayerKind, at: Positions) -> Layer:
    scale = layer.scale if kind == "RMS norm" else getattr(layer, "gamma", None)
    tensors = {"scale": at(scale), "bias": at(getattr(layer, "beta", None))}
    options = {"epsilon": layer.epsilon}
    if kind == "group norm":
        options["groups"] = layer.groups
    elif kind == "batch norm":
        tensors |= {
            "running mean": at(layer.moving_mean),
            "running variance": at(layer.moving_variance),
        }
        options |= {"momentum": layer.momentum, "kept": layer.momentum, "unbiased": False}
    return Layer(name, kind, present(tensors), options)


def _recurrent(name: str, layer: Any, kind: LayerKind, at: Positions) -> Layer:
    cell = getattr(layer, "cell", layer)
    bias = at(cell.bias)
    tensors = present({"kernel": at(cell.kernel), "recurrent kernel": at(cell.recurrent_kernel)})
    if bias is not None:
        tensors |= dict(zip(("bias", "second bias"), np.atleast_2d(bias), strict=False))
    if kind == "GRU":  # Keras has the update gate first; the others have the reset gate first
        order = np.arange(3 * cell.units).reshape(3, -1)[[1, 0, 2]].ravel()
        tensors = {role: positions[..., order] for role, positions in tensors.items()}
    options: dict[str, Any] = {"activation": name_of(cell.activation)}
    options |= {"reversed": getattr(layer, "go_backwards", False)}
    options |= {"reset_after": getattr(cell, "reset_after", True)}
    return Layer(name, kind, tensors, options)


def _attention(name: str, layer: Any, at: Positions) -> Layer:
    """Its kernels have an axis for the heads, which the others' layouts merge into one."""
    tensors: dict[str, Any] = {}
    for part in ("query", "key", "value", "output"):
        dense = getattr(layer, f"{part}_dense")
        kernel: Any = at(dense.weights[0])
        shape = (-1, kernel.shape[-1]) if part == "output" else (len(kernel), -1)
        tensors[f"{part} kernel"] = kernel.reshape(shape)
        if (bias := at(dense.bias)) is not None:
            tensors[f"{part} bias"] = bias.ravel()
    return Layer(name, "attention", tensors, {"heads": layer.num_heads})
