"""Answers the harness's questions about a model that was built in float64, without dropout."""

from collections import Counter
from typing import Any

import numpy as np

from tribench.interface import Array, Unusable
from tribench.own_models import (
    ALL,
    STATISTICS,
    WHEN_ABSENT,
    Moves,
    Outline,
    Pass,
    Point,
    RealSteps,
    Trial,
)
from tribench_shared.own_model import trials
from tribench_shared.own_model.access import Part
from tribench_shared.own_model.training import OwnModelTrainer
from tribench_shared.own_model.watching import MARK, Watcher


class Inspector:
    def __init__(self, trainer: OwnModelTrainer) -> None:
        self.trainer, self.access, self.runtime = trainer, trainer.access, trainer.runtime
        self.parts: list[Part] = []

    def outline(self, x: Array, y: Array) -> Outline:
        trainer, access = self.trainer, self.access
        if not any(map(access.trains, trainer.variables.values())):
            raise Unusable("the model has no weights that train")
        for name, tensor in zip(trainer.variables, trainer.parameters(), strict=True):
            if (dtype := self.runtime.to_numpy(tensor).dtype) != "float64":
                raise Unusable(f"{name} is fixed to {dtype}; give no dtype, or `workload.dtype`")
        first = trainer.weights()[ALL]
        variables = self._find_parts()

        found = {layer.name: layer for part in self.parts for layer in part.layers}
        calls = self.run_pass(first, x, y, True, {}, with_gradients=False).calls
        counts = Counter(name for name, _ in calls)
        for layer in (layer for part in self.parts if part.is_compared for layer in part.layers):
            layer.calls = counts[layer.name]
        layers, taken = [], np.zeros(len(first), bool)
        for layer in (found[name] for name, call in calls if call == 0):
            # Weights that are tied belong to the first layer that uses them.
            needed = (each for role, each in layer.tensors.items() if role not in WHEN_ABSENT)
            if layer.tensors and not any(taken[each].any() for each in needed):
                layers.append(layer)
                for each in layer.tensors.values():
                    taken[each] = True
        bare = {name: each for name, each in variables.items() if not taken[each].all()}
        for layer in (layer for layer in found.values() if layer not in layers):
            for each in layer.tensors.values():  # it is not called, but its layout is known
                same = (n for n, v in bare.items() if v.size == each.size and v.min() == each.min())
                bare |= dict.fromkeys(same, each)
        flags = list(map(access.trains, trainer.variables.values()))
        trains = np.repeat(flags, np.diff(trainer.ends, prepend=0))
        settings = trainer.optimizer_settings(trainer.model, trainer.optimizer)
        return Outline(layers, bare, self._named(len(first)), variables, first, trains, settings)

    def run_pass(
        self,
        weights: Array,
        x: Array,
        y: Array,
        training: bool,
        given: dict[Point, Array],
        with_gradients: bool = True,
        scaled: tuple[int, ...] = (),
    ) -> Pass:
        """At each point in `given`, the model goes on from that value in place of its own."""
        trainer, access, to_device = self.trainer, self.access, self.runtime.to_device
        watcher = Watcher(access, self.runtime, self.parts, given, scaled)
        trainer.load({ALL: weights})

        def work(model: Any) -> tuple[Any, Any]:
            with trainer.noting_dropout(watcher.on_dropout), watcher.watching():
                predictions = access.call(model, to_device(x), training)
            if not hasattr(predictions, "shape"):
                raise Unusable(
                    f"the model must give one tensor, not a {type(predictions).__name__}"
                )
            loss = trainer.file.loss(predictions, to_device(y))
            if tuple(getattr(loss, "shape", [1])) != ():
                raise Unusable("`loss` must give a tensor of one number, such as a mean")
            after = list(map(access.value, access.variables(model).values()))
            return loss, (predictions, watcher.tensors, after)

        if training and with_gradients:
            loss, (predictions, tensors, after), gradients = access.differentiate(
                trainer.model, work
            )
        else:
            (loss, (predictions, tensors, after)), gradients = work(trainer.model), []
        values, dropouts = watcher.results(tensors)
        moved = trainer.joined(after) - weights
        layers = (layer for part in self.parts for layer in part.layers)
        roles = ((layer, role) for layer in layers for role in STATISTICS if role in layer.tensors)
        return Pass(
            watcher.calls,
            values if training else {},
            dropouts,
            self.runtime.to_numpy(predictions),
            float(self.runtime.to_numpy(loss)),
            trainer.joined(gradients),
            {(layer.name, role): moved[layer.tensors[role]] for layer, role in roles},
        )

    def loss_of(self, predictions: Array, y: Array) -> float:
        loss = self.trainer.file.loss(*map(self.runtime.to_device, (predictions, y)))
        return float(self.runtime.to_numpy(loss))

    def real_steps(self, weights: Array, x: Array, y: Array, at: Array) -> RealSteps:
        """Two, since one may leave the model in evaluation mode for the next."""
        trainer, found = self.trainer, RealSteps([], np.empty(0), [])
        self._find_parts()
        for is_first in (True, False):
            trainer.load({ALL: weights})
            watcher = Watcher(self.access, self.runtime, self.parts)
            with trainer.noting_dropout(watcher.on_dropout), watcher.watching(), trainer.advising():
                trainer.last_losses = [trainer.step(*map(self.runtime.to_device, (x, y)))]
            found.losses.append(float(trainer.losses()[0]))
            if is_first:
                found.moves = trainer.weights()[ALL][at] - weights[at]
            if is_first or watcher.calls:  # a step that compiles itself runs its Python only once
                found.dropouts = watcher.dropouts
        return found

    def moves(self, trial: Trial, x: Array, y: Array, predictions: Array) -> Moves:
        return trials.moves(self.trainer, trial, x, y, predictions)

    def _find_parts(self) -> dict[str, Array]:
        """Marks them for the watcher, and gives each variable's positions."""
        trainer, size = self.trainer, int(self.trainer.ends[-1])
        variables = trainer.split(np.arange(size, dtype=np.min_scalar_type(-size)))
        by_identity = {id(trainer.variables[name]): each for name, each in variables.items()}
        self.parts = list(trainer.find_parts(trainer.model, lambda v: by_identity.get(id(v))))
        for number, part in enumerate(self.parts):
            setattr(part.instance, MARK, number)
        return variables

    def _named(self, size: int) -> dict[str, Array]:
        """With each weight set to its own position, `weights` gives the positions."""
        trainer = self.trainer
        if not hasattr(trainer.file, "weights"):
            return {}
        trainer.load({ALL: np.arange(size, dtype=float)})
        named = {}
        for name, tensor in dict(trainer.file.weights(trainer.model)).items():
            found = self.runtime.to_numpy(self.access.value(tensor))
            if not np.array_equal(found, found.round().clip(0, size - 1)):
                raise Unusable(f"`weights` may only slice and rearrange, but it computes {name}")
            named[str(name)] = found.astype(int)
        return named
