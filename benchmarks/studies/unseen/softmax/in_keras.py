import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential([layers.Dense(5)])


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return keras.optimizers.SGD(settings["learning_rate"])
