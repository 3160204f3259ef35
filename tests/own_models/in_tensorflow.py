import keras
import tensorflow as tf

from tribench_tensorflow.tuned import Refused, fuse  # noqa: F401


def build(kind):
    keras.utils.set_random_seed(0)
    dense = keras.layers.Dense
    if kind == "narrow":
        inner = [dense(8, "relu"), dense(1)]
    elif kind == "stateful":
        inner = [dense(32, activity_regularizer="l2"), keras.layers.BatchNormalization()]
        inner += [keras.layers.Dropout(0.5), dense(1)]
    else:
        inner = [keras.layers.Reshape((2, 2)), keras.layers.LSTM(1, go_backwards=True)]
    return keras.Sequential([keras.Input((4,)), *inner]), keras.optimizers.Adam(0.01)


def step(model, optimizer, x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(x, training=True) - y) ** 2) + sum(model.losses)
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


def weights(model):
    return model.get_weights()


def layers(model):
    return [(type(layer), set(vars(layer))) for layer in model.layers]


def stop_learning(optimizer):
    optimizer.learning_rate = 0.0
