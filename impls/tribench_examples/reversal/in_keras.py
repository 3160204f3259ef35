"""The same transformer in Keras."""

import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam

FRAMEWORK = "tensorflow"


class Block(keras.Layer):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1 = layers.LayerNormalization(epsilon=1e-5)  # PyTorch's; Keras's own is 1e-3
        self.attention = layers.MultiHeadAttention(heads, key_dim=width // heads)
        self.norm2 = layers.LayerNormalization(epsilon=1e-5)
        self.expand = layers.Dense(2 * width, activation="gelu")
        self.shrink = layers.Dense(width)

    def call(self, x: Tensor) -> Tensor:
        h = self.norm1(x)
        x = x + self.attention(h, h)
        return x + self.shrink(self.expand(self.norm2(x)))


class Model(keras.Model):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        symbols, length, width = (workload.settings[k] for k in ("symbols", "length", "width"))
        normal = keras.initializers.RandomNormal(stddev=1)  # as PyTorch starts an embedding
        self.embed = layers.Embedding(symbols, width, embeddings_initializer=normal)
        self.positions = self.add_weight((length, width), normal, name="positions")
        self.block = Block(width, workload.settings["heads"])
        self.head = layers.Dense(symbols)

    def call(self, x: Tensor) -> Tensor:
        return self.head(self.block(self.embed(x) + self.positions))


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    # Keras's own AdamW adds epsilon in another place.
    return PaperAdam(settings["learning_rate"], weight_decay=settings["weight_decay"])
