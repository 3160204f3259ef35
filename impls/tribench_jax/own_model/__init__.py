"""A user's own Flax NNX model, for the harness."""

from tribench_jax import runtime
from tribench_jax.own_model import access, layers, optimizers
from tribench_jax.training import advice_on, layer_that_compiles
from tribench_shared.own_model.training import OwnModelTrainer


class Trainer(OwnModelTrainer):
    package, runtime, access = "tribench_jax", runtime, access
    find_parts = staticmethod(layers.parts)
    optimizer_settings = staticmethod(optimizers.settings)

    def make_model(self) -> object:
        model = super().make_model()
        self.may_always_compile = layer_that_compiles(model, self.mode)
        return model

    def advice(self) -> str | None:
        return advice_on(self.optimizer) or super().advice()
