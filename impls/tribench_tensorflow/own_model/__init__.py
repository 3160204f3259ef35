"""A user's own Keras model, for the harness."""

from tribench_shared.own_model.training import OwnModelTrainer
from tribench_tensorflow import runtime
from tribench_tensorflow.optimizers import widen
from tribench_tensorflow.own_model import access, layers, optimizers


class Trainer(OwnModelTrainer):
    package, runtime, access = "tribench_tensorflow", runtime, access
    find_parts = staticmethod(layers.parts)
    optimizer_settings = staticmethod(optimizers.settings)

    def widen_optimizer(self) -> None:
        widen(self.optimizer)
