import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential(
        [
            layers.Dense(256, use_bias=False),
            layers.BatchNormalization(momentum=0.9, epsilon=1e-5),
            layers.ReLU(),
            layers.Dense(256, "relu"),
            layers.Dense(10),
        ]
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return keras.optimizers.SGD(settings["learning_rate"], momentum=0.9)
