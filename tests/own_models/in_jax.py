import jax
import numpy as np
import optax
from flax import nnx

from tribench_jax.tuned import Refused, fuse  # noqa: F401


def build(kind):
    rngs = nnx.Rngs(0)
    if kind == "narrow":
        inner = [nnx.Linear(4, 8, rngs=rngs), lambda x: nnx.relu(x), nnx.Linear(8, 1, rngs=rngs)]
    elif kind == "stateful":
        inner = [nnx.Linear(4, 32, rngs=rngs), nnx.BatchNorm(32, rngs=rngs)]
        inner += [nnx.Dropout(0.5, rngs=rngs), nnx.Linear(32, 1, rngs=rngs)]
    else:
        rnn = nnx.RNN(nnx.OptimizedLSTMCell(2, 1, gate_fn=nnx.hard_sigmoid, rngs=rngs))
        inner = [lambda x: x.reshape(-1, 2, 2), rnn, lambda x: x[:, -1]]
    model = nnx.Sequential(*inner)
    adam = optax.inject_hyperparams(optax.adam)(0.01)
    return model, nnx.Optimizer(model, adam, wrt=nnx.Param)


def step(model, optimizer, x, y):
    loss, gradients = nnx.value_and_grad(lambda model: ((model(x) - y) ** 2).mean())(model)
    optimizer.update(model, gradients)
    return loss


def weights(model):
    return list(map(np.array, jax.tree.leaves(nnx.state(model, nnx.Any(nnx.Param, nnx.BatchStat)))))


def layers(model):
    return [(type(layer), set(vars(layer))) for _, layer in nnx.iter_modules(model)]


def stop_learning(optimizer):
    optimizer.opt_state.hyperparams["learning_rate"][...] *= 0
