"""A cell of a user's own model inside its worker, which can also be looked into."""

import gc
from functools import cached_property
from importlib import import_module
from typing import Any

from tribench.interface import Array, Weights
from tribench.own_models import ALL, Moves, Outline, Pass, Point, RealSteps, Trial
from tribench.workers.hosted import HostedTrainer
from tribench.workers.messages import Progress


class HostedOwnModel(HostedTrainer):
    def advance_from(self, weights: Array, steps: int) -> Progress:
        self.runner.load({ALL: weights})
        return self.advance(steps)

    def named_weights(self) -> Weights:
        runner: Any = self.runner
        return runner.named_weights()

    def outline(self, x: Array, y: Array) -> Outline:
        return self._inspector.outline(x, y)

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
        return self._inspector.run_pass(weights, x, y, training, given, with_gradients, scaled)

    def loss_of(self, predictions: Array, y: Array) -> float:
        return self._inspector.loss_of(predictions, y)

    def real_steps(self, weights: Array, x: Array, y: Array, at: Array) -> RealSteps:
        return self._new_inspector().real_steps(weights, x, y, at)

    def moves(self, trial: Trial, x: Array, y: Array, predictions: Array) -> Moves:
        return self._new_inspector().moves(trial, x, y, predictions)

    @cached_property
    def _inspector(self) -> Any:
        return import_module("tribench_shared.own_model.inspecting").Inspector(self.runner)

    def _new_inspector(self) -> Any:
        """With an optimiser that has taken no step."""
        gc.collect()  # the one before it holds a whole model
        return type(self._inspector)(self.make_runner(self.load_file()))
