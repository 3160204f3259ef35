"""The judge for each kind of task."""

from typing import Any

from tribench.agreement.judge import Judge
from tribench.agreement.reference import NumpyReference
from tribench.agreement.solution import SolutionJudge
from tribench.agreement.training import TrainingJudge
from tribench.interface import Workload
from tribench.terms import Kind

JUDGES: dict[Kind, type[Judge[Any]]] = {"solved": SolutionJudge, "trained": TrainingJudge}


def judge_for(kind: Kind, workload: Workload, steps: int) -> Judge[Any]:
    return JUDGES[kind](NumpyReference(workload), workload, steps)
