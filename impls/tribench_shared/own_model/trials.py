"""Runs a file's own step on gradients that the harness chooses.

The model's forward pass is replaced by one that gives fixed predictions, and that sends the
chosen gradients back to the weights. All else in the step runs as written: penalties, clipping,
the optimiser and its schedule. So two update rules can be compared whatever else differs.
"""

from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from tribench.interface import Array, Unusable
from tribench.own_models import ALL, Moves, Trial
from tribench_shared.own_model.access import replaced
from tribench_shared.own_model.training import OwnModelTrainer

FEW_STEPS = 20  # for which compiling does not pay


def moves(trainer: OwnModelTrainer, trial: Trial, x: Array, y: Array, predictions: Array) -> Moves:
    access, to_device = trainer.access, trainer.runtime.to_device

    def spread(values: Array) -> Array:
        vector = np.zeros(trainer.ends[-1])
        vector[trial.positions] = values
        return vector

    x, y, predictions = map(to_device, (x, y, predictions))
    gradients = [list(map(to_device, trainer.split(spread(g)).values())) for g in trial.gradients]
    scales = [to_device(np.array(scale, float)) for scale in (*trial.scales, 1.0)]
    # Moving the predictions by this much raises the loss by one.
    slope = access.slope(lambda each: trainer.file.loss(each, y), predictions)
    direction = slope / access.total(slope * slope)
    chosen: dict[str, Any] = {}

    def forward(model: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
        chosen["was_used"] = len(inputs) == len(x)
        pairs = zip(access.variables(model).values(), chosen["gradients"], strict=True)
        total = sum(access.total(access.value(v) * g) for v, g in pairs if access.trains(v))
        return predictions + (total - access.constant(total)) * chosen["scale"] * direction

    def step(model: Any, optimizer: Any, gradients: list[Any], scale: Any) -> Any:
        chosen.update(gradients=gradients, scale=scale)
        loss = train_step(model, optimizer, x, y)
        if not chosen.get("was_used"):
            raise Unusable("`train_step` must call `model(x)` on its whole batch")
        return loss

    # A step of the user's own may keep state in Python, which compiling would freeze.
    train_step, is_own = trainer.definitions.train_step(), hasattr(trainer.file, "train_step")
    bind = partial if is_own or trial.ends[-1] <= FEW_STEPS else access.quickened
    take_step = bind(step, trainer.model, trainer.optimizer)

    start, rows, began = {ALL: spread(trial.weights)}, [], monotonic()
    losses: list[Any] = []
    with replaced([(type(trainer.model), access.FORWARD, forward)]):
        for end in trial.ends:
            trainer.load(start)
            for number in range(len(losses), end):
                losses.append(
                    take_step(gradients[number % 2], scales[min(number, len(scales) - 1)])
                )
            rows.append(trainer.weights()[ALL][trial.positions] - trial.weights)
            if monotonic() - began > trial.seconds and len(rows) > 2:
                break
        trainer.load({ALL: np.zeros_like(start[ALL])})
        trainer.last_losses = [losses[0], take_step(gradients[0], scales[0])]
    with_weights, without = map(float, trainer.losses())
    return Moves(np.array(rows), without, with_weights != without)
