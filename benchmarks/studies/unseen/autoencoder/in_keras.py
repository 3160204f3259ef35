import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential(
        [
            layers.Dense(20),
            layers.RMSNormalization(epsilon=1e-6),
            layers.Activation("silu"),
            layers.Dense(48),
        ]
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.MeanSquaredError()(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return keras.optimizers.Adagrad(settings["learning_rate"], epsilon=1e-10)
