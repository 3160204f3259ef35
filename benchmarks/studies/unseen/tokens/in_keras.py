import keras
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam

FRAMEWORK = "tensorflow"


def Model(workload: Workload) -> keras.Model:
    return keras.Sequential(
        [layers.Embedding(300, 24), layers.GlobalAveragePooling1D(), layers.Dense(3)]
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    return PaperAdam(settings["learning_rate"], weight_decay=0.01)
