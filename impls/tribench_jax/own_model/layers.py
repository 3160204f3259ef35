"""Flax's stock layers, in the layout that all three frameworks are compared in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flax import nnx

from tribench.own_models import Layer, LayerKind
from tribench_shared.own_model.access import Part, Positions, for_each_axis, name_of, present

NORMS: dict[type, LayerKind] = {
    nnx.LayerNorm: "layer norm",
    nnx.RMSNorm: "RMS norm",
    nnx.GroupNorm: "group norm",
    nnx.BatchNorm: "batch norm",
}
CELLS = (nnx.LSTMCell, nnx.OptimizedLSTMCell, nnx.GRUCell)
STOCK = (nnx.Linear, nnx.Conv, nnx.Embed, *NORMS, *CELLS, nnx.RNN, nnx.MultiHeadAttention)


def parts(model: nnx.Module, at: Positions) -> Iterator[Part]:
    modules = {path: node for path, node in nnx.iter_graph(model) if isinstance(node, nnx.Module)}
    backwards = [m.backward_rnn for m in modules.values() if isinstance(m, nnx.Bidirectional)]
    found: list[tuple[Any, ...]] = []
    for path in sorted(modules, key=len):
        module: Any = modules[path]
        stock = next((each for each in STOCK if isinstance(module, each)), None)
        is_within = any(path[: len(other)] == other for other in found)  # as a cell's Linear is
        if stock and not is_within and (stock is not nnx.RNN or isinstance(module.cell, CELLS)):
            found.append(path)
            name = ".".join(map(str, path)) or "model"
            yield _part(name, module, stock, at, any(module is each for each in backwards))


def _part(name: str, module: Any, stock: type, at: Positions, is_backward: bool) -> Part:
    if stock in CELLS:  # which is called for each time step
        return Part(module, stock, [_recurrent(name, module, at)], is_compared=False)
    if stock is nnx.RNN:
        layer = _recurrent(name, module.cell, at)
        layer.options["reversed"] = is_backward or module.reverse
        is_compared = not layer.options["reversed"]
        return Part(module, stock, [layer], is_compared, False, module.time_major, output=-1)
    if stock is nnx.MultiHeadAttention:
        kind = "shared by rows and heads (broadcast_dropout)"
        dropouts = {kind if module.broadcast_dropout else "plain": module.dropout_rate}
        return Part(module, stock, [_attention(name, module, at)], dropouts=dropouts)
    if stock is nnx.Embed:
        table = present({"table": at(module.embedding)})
        return Part(module, stock, [Layer(name, "embedding", table)])
    if stock in NORMS:
        channels_first = getattr(module, "axis", -1) == 1
        return Part(module, stock, [_norm(name, module, NORMS[stock], at)], True, channels_first)
    layer = Layer(name, "dense", present({"kernel": at(module.kernel), "bias": at(module.bias)}))
    if stock is nnx.Conv:
        layer.kind, axes, padding = "convolution", len(module.kernel_size), module.padding
        layer.options = {
            "stride": for_each_axis(module.strides, axes),
            "dilation": for_each_axis(module.kernel_dilation, axes),
            "groups": module.feature_group_count,
            "padding": padding.lower() if isinstance(padding, str) else padding,
        }
        if isinstance(padding, int):
            layer.options["padding"] = (padding,) * axes
        elif (mode := layer.options["padding"]) in ("circular", "reflect"):
            layer.options |= {"padding": "same", "padding_mode": mode}
    return Part(module, stock, [layer])


def _norm(name: str, module: Any, kind: LayerKind, at: Positions) -> Layer:
    tensors = {"scale": at(module.scale), "bias": at(getattr(module, "bias", None))}
    options = {"epsilon": module.epsilon}
    if kind == "group norm":
        options["groups"] = module.num_groups
    elif kind == "batch norm":
        tensors |= {"running mean": at(module.mean), "running variance": at(module.var)}
        options |= {"momentum": module.momentum, "kept": module.momentum, "unbiased": False}
    return Layer(name, kind, present(tensors), options)


def _recurrent(name: str, cell: Any, at: Positions) -> Layer:
    def joined(layers: list[Any], what: str) -> Any:
        each: list[Any] = [at(getattr(layer, what)) for layer in layers]
        return None if each[0] is None else np.concatenate(each, axis=-1)

    if isinstance(cell, nnx.LSTMCell):  # it has a Linear for each gate
        of_input, of_state = (
            [cell.ii, cell.if_, cell.ig, cell.io],
            [cell.hi, cell.hf, cell.hg, cell.ho],
        )
    else:
        of_input, of_state = [cell.dense_i], [cell.dense_h]
    kind: LayerKind = "GRU" if isinstance(cell, nnx.GRUCell) else "LSTM"
    biases = [joined(of_input, "bias"), joined(of_state, "bias")]
    if kind == "LSTM" and biases[0] is None:
        biases.reverse()  # they are only added, so either can be the first
    tensors = {"kernel": joined(of_input, "kernel"), "recurrent kernel": joined(of_state, "kernel")}
    tensors |= {"bias": biases[0], "second bias": biases[1]}
    options = {"activation": name_of(cell.activation_fn), "reset_after": True}
    return Layer(name, kind, present(tensors), options)


def _attention(name: str, module: Any, at: Positions) -> Layer:
    """Its kernels have an axis for the heads, which PyTorch's layout merges into one."""
    tensors: dict[str, Any] = {}
    for part in ("query", "key", "value", "output"):
        dense = getattr(module, "out" if part == "output" else part)
        kernel: Any = at(dense.kernel)
        shape = (-1, kernel.shape[-1]) if part == "output" else (len(kernel), -1)
        tensors[f"{part} kernel"] = kernel.reshape(shape)
        if (bias := at(dense.bias)) is not None:
            tensors[f"{part} bias"] = bias.ravel()
    return Layer(name, "attention", tensors, {"heads": module.num_heads})
