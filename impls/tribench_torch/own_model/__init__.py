"""A user's own PyTorch model, for the harness."""

from torch import nn

from tribench_shared.own_model.training import OwnModelTrainer
from tribench_torch import runtime
from tribench_torch.own_model import access, layers, optimizers


class Trainer(OwnModelTrainer):
    package, runtime, access = "tribench_torch", runtime, access
    find_parts = staticmethod(layers.parts)
    optimizer_settings = staticmethod(optimizers.settings)

    def make_model(self) -> nn.Module:
        if self.mode != "eager":
            runtime.require_compiler()
        return super().make_model()
