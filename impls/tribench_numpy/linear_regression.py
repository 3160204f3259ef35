"""Linear regression by gradient descent."""

from tribench.interface import Array, Settings, Weights
from tribench_numpy.common import mean_squared_error
from tribench_numpy.optimizers import SGD
from tribench_numpy.training import train_alone


def predict(weights: Weights, x: Array, settings: Settings) -> Array:
    return x @ weights["kernel"] + weights["bias"]


def gradients(weights: Weights, x: Array, y: Array, settings: Settings) -> tuple[Array, Weights]:
    loss, d_output = mean_squared_error(predict(weights, x, settings), y)
    return loss, {"kernel": x.T @ d_output, "bias": d_output.sum(axis=0)}


def optimizer(settings: Settings) -> SGD:
    return SGD(settings["learning_rate"])


if __name__ == "__main__":
    train_alone("linear-regression")
