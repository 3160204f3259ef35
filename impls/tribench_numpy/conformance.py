"""Never imported: here mypy checks this package against its protocols."""

from tribench.interface import MakeSolver, MakeTrainer, Runtime
from tribench_numpy import runtime, solving, training

RUNTIME: Runtime = runtime
SOLVER: MakeSolver = solving.Solver
TRAINER: MakeTrainer = training.Trainer
