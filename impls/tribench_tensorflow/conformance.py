"""Never imported: here mypy checks this package against its protocols."""

from tribench.interface import MakeSolver, MakeTrainer, Runtime, Tuned
from tribench_shared.definitions import SolvingFile, TrainingFile
from tribench_tensorflow import (
    least_squares,
    linear_layer,
    linear_regression,
    lstm,
    mlp,
    runtime,
    solving,
    training,
    tuned,
)

RUNTIME: Runtime = runtime
SOLVER: MakeSolver = solving.Solver
TRAINER: MakeTrainer = training.Trainer
TUNED: Tuned = tuned
SOLVED: list[SolvingFile] = [least_squares]
TRAINED: list[TrainingFile] = [linear_regression, linear_layer, mlp, lstm]
