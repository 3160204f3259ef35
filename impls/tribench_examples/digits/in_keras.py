"""The same classifier in Keras."""

import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential(
        [
            layers.Conv2D(16, 3, padding="same", use_bias=False, name="conv1"),
            # PyTorch's defaults. Its momentum of 0.1 is the new batch's share, so 0.9 here.
            layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name="norm"),
            layers.ReLU(),
            layers.ZeroPadding2D(1),  # with a stride, "same" would pad only at the far edges
            layers.Conv2D(16, 3, strides=2, activation="relu", name="conv2"),
            layers.Permute((3, 1, 2)),  # to flatten in PyTorch's order, channels first
            layers.Flatten(),
            layers.Dropout(workload.settings["dropout"]),
            layers.Dense(10, name="head"),
        ]
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return PaperAdam(settings["learning_rate"])  # Keras's own Adam adds epsilon in another place
