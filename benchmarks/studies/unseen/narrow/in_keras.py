import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential(
        [
            layers.Dense(12),
            layers.LayerNormalization(epsilon=1e-5),
            layers.Activation("tanh"),
            layers.Dense(12, "tanh"),
            layers.Dense(1),
        ]
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.MeanSquaredError()(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return PaperAdam(settings["learning_rate"])
