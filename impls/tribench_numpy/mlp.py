"""A multilayer perceptron."""

from tribench.interface import Array, Settings, Weights
from tribench_numpy.common import dense_backward, dense_forward, mean_squared_error
from tribench_numpy.optimizers import SGD, Adam
from tribench_numpy.training import train_alone


def predict(weights: Weights, x: Array, settings: Settings) -> Array:
    return dense_forward(weights, x, settings["activation"])[-1]


def gradients(weights: Weights, x: Array, y: Array, settings: Settings) -> tuple[Array, Weights]:
    values = dense_forward(weights, x, settings["activation"])
    loss, d_output = mean_squared_error(values[-1], y)
    return loss, dense_backward(weights, values, d_output, settings["activation"])[0]


def optimizer(settings: Settings) -> SGD | Adam:
    if settings["optimizer"] == "adam":
        return Adam(settings["learning_rate"])
    return SGD(settings["learning_rate"], settings["momentum"])


if __name__ == "__main__":
    train_alone("mlp")
