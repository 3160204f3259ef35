"""One training step, and the three modes of running it."""

import copy
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from tribench.interface import Array, Weights, Workload
from tribench_torch import kernels, loops, runtime
from tribench_torch.runtime import to_device, to_numpy
from tribench_torch.tracing import trace


def take_batch(x: Tensor, y: Tensor, batches: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
    rows = batches.index_select(0, (step % len(batches)).view(1))[0]
    return x[rows], y[rows]


class Trainer:
    def __init__(self, task: ModuleType, workload: Workload, mode: str) -> None:
        self.task, self.workload, self.mode = task, workload, mode
        self.model: nn.Module = task.Model(workload).to(runtime.device)
        self.optimizer = workload.settings["learning_rate"]
        if hasattr(task, "optimizer"):
            self.optimizer = task.optimizer(self.model, workload.settings)
        self.train_step = getattr(task, "train_step", self.default_step)
        self.take_batch = getattr(task, "take_batch", take_batch)
        self.kernels = kernels.choose(self.model, workload, mode)
        self.replays = mode == "fused" and runtime.device.type == "cuda"
        self.kernel = self.kernels.name + ", CUDA graph" * self.replays

        arrays = (workload.x, workload.y, workload.batches)
        self.data = [to_device(array) for array in arrays if array is not None]
        if self.kernels.name == "features first" and workload.batches is None:
            self.data[0] = self.data[0].T.contiguous().T
        self.count = torch.zeros((), dtype=torch.int64, device=runtime.device)
        self.objects = (self.model, self.optimizer, self.count, self.data)
        self.first = copy.deepcopy(self.model.state_dict())
        self.history: list[Tensor] = []
        self.run: loops.Loop | None = self.eager if mode == "eager" else None

    def default_step(
        self, model: nn.Module, optimizer: torch.optim.Optimizer, x: Tensor, y: Tensor
    ) -> Tensor:
        optimizer.zero_grad()
        loss = self.task.loss(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    def step(self, model: nn.Module, optimizer: Any, count: Tensor, data: list[Tensor]) -> Tensor:
        x, y, *batches = data
        if batches:
            x, y = self.take_batch(x, y, batches[0], count)
            count += 1
        return self.train_step(model, optimizer, x, y).detach()

    def eager(self, steps: int) -> list[Tensor]:
        return [self.step(*self.objects) for _ in range(steps)]

    def compile(self) -> loops.Loop:
        self.tell_optimizer(capturable=runtime.device.type == "cuda")  # to count on the device
        self.eager(1)  # an optimiser makes its state in its first step
        self.reset()
        self.tell_optimizer(capturable=True, foreach=False)
        for parameter in self.model.parameters():
            parameter.data = parameter.data.clone()  # cuDNN packs an LSTM's into one block
        step = trace(self.step, self.objects, [*self.data, *self.state()], self.kernels)
        if self.mode == "compiled":
            return loops.python_loop(step)
        if self.replays:
            return loops.cuda_graph_loop(step)
        return loops.fused_loop(step, self.kernels.unroll)

    def tell_optimizer(self, **options: bool) -> None:
        for group in getattr(self.optimizer, "param_groups", []):
            group.update(options)

    def state(self) -> list[Tensor]:
        """All that a step may change."""
        parameters = list(self.model.parameters())
        moments = [v for of in getattr(self.optimizer, "state", {}).values() for v in of.values()]
        tensors = [self.count, *parameters, *(p.grad for p in parameters), *moments]
        return [tensor for tensor in tensors if isinstance(tensor, Tensor)]

    @torch.no_grad()
    def reset(self) -> None:
        for tensor in self.state():
            tensor.zero_()  # in place, since compiled code holds on to these very tensors
        self.model.load_state_dict(self.first)
        for name, view in self.task.weights(self.model).items():
            view.copy_(torch.tensor(self.workload.weights[name]))
        self.history = []

    def advance(self, steps: int) -> None:
        with runtime.using_threads(self.kernels.threads):
            self.run = self.run or self.compile()
            self.history += self.run(steps)

    def tensors(self) -> list[Tensor]:
        return [*self.model.parameters(), *self.history[-1:]]

    def losses(self) -> Array:
        return to_numpy(torch.cat([losses.flatten() for losses in self.history]))

    def weights(self) -> Weights:
        named = self.task.weights(self.model)
        listed = {view.data_ptr() for view in named.values()}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad and parameter.data_ptr() not in listed:
                named[name] = parameter  # so that the check sees all that trains
        return {name: to_numpy(view) for name, view in named.items()}

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        # A twin that holds the gradients as its parameters gives them in the reference's layout.
        twin = copy.deepcopy(self.model)
        twin.zero_grad()
        loss = self.task.loss(twin(to_device(x)), to_device(y))
        loss.backward()
        for parameter in twin.parameters():
            parameter.data = parameter.data * 0 if parameter.grad is None else parameter.grad
        named = self.task.weights(twin)
        return to_numpy(loss), {name: to_numpy(view) for name, view in named.items()}

    @torch.no_grad()
    def predictions(self, x: Array) -> Array:
        return to_numpy(self.model(to_device(x)))
