"""Chooses how the stock layers run in each mode."""

import keras

from tribench.interface import Workload
from tribench_tensorflow import runtime

UNROLL = 4  # longer windows stay a loop, or compiling would take longer with every time step


def choose(model: keras.Layer, workload: Workload, mode: str) -> str:
    """Set the model's layers up for the mode, and name what will run."""
    lstms = [layer for layer in model._flatten_layers() if isinstance(layer, keras.layers.LSTM)]
    if not lstms:
        return "stock"
    cudnn = runtime.on_gpu and mode == "eager"  # XLA has no cuDNN kernel
    unroll = mode != "eager" and workload.x.shape[1] <= UNROLL
    for layer in lstms:
        layer.use_cudnn, layer.unroll = cudnn, unroll  # never "auto", which falls back silently
    return "cuDNN LSTM" if cudnn else "unrolled cell" if unroll else "stock"
