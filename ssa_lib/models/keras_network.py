"""A Keras model in our training loop: TensorFlow gives the gradient and nothing else.

Keras's `fit` spends a second or two setting up each new model, which is longer than
most trials train. One small TensorFlow graph is ready in a fraction of that. It runs
on a GPU if TensorFlow sees one.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ssa_lib.errors import InputError
from ssa_lib.models.examples import Loss, Windows
from ssa_lib.models.family import Params
from ssa_lib.models.keras_import import keras, tf

_PREDICTED_AT_ONCE = 512  # windows


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras seeds new layers from Python's generator. Borrow it, and put it back."""
    before = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before)


def assemble(
    build: Callable[..., keras.Model],
    params: Params,
    steps: int,
    n_columns: int,
    n_known: int,
    n_outputs: int,
    seed: int = 0,
) -> keras.Model:
    """The builder's network, plus a linear path for any values known in advance."""
    window = keras.Input((steps, n_columns), name="window")
    with _seeded(seed):
        body = build(dict(params), (steps, n_columns), n_outputs)
        if not isinstance(body, keras.Model):
            raise InputError(
                f"The builder returned a {type(body).__name__}: return a keras.Model."
            )
        output = body(window)
    shape = getattr(output, "shape", "several parts")
    if shape != (None, n_outputs):
        raise InputError(
            f"The network's output has shape {shape}, not (None, {n_outputs}): "
            "end it with Dense(horizon), on one vector for each window."
        )
    if not n_known:
        return keras.Model(window, output)
    known = keras.Input((n_known,), name="known")
    effect = keras.layers.Dense(n_outputs, use_bias=False, kernel_initializer="zeros")
    return keras.Model([window, known], output + effect(known))


def compiled_parts(model: keras.Model) -> list[keras.Model]:
    """The builder's network, if the builder has compiled it."""
    return [layer for layer in model.layers if getattr(layer, "compiled", False)]


def mean_of(models: list[keras.Model]) -> keras.Model:
    """One model that averages several with the same inputs."""
    inputs = [keras.Input(each.shape[1:], name=each.name) for each in models[0].inputs]
    x = inputs if len(inputs) > 1 else inputs[0]
    outputs = []
    for number, model in enumerate(models, 1):
        model.name = f"seed_{number}"
        outputs.append(model(x))
    return keras.Model(x, sum(outputs) / len(outputs))


def layout_of(layer: keras.Layer) -> str:
    """Its kind, shapes and plain settings, and those of the layers inside it."""
    if isinstance(layer, keras.Model):
        return str([layout_of(inner) for inner in layer.layers])
    try:
        config = layer.get_config()
    except NotImplementedError:
        config = {}
    settings = {
        name: value
        for name, value in config.items()
        if name != "name" and isinstance(value, str | int | float | tuple)
    }
    shapes = [tuple(variable.shape) for variable in layer.weights]
    return f"{type(layer).__name__} {settings} {shapes}"


def why_unsavable(model: keras.Model) -> str | None:
    """A `lambda` would be stored as code, which Keras refuses to load."""
    try:
        layout = model.to_json()
    except NotImplementedError:
        return (
            "The network cannot be saved, because Keras cannot describe a class of "
            "yours: give your Layer or Model a get_config method."
        )
    if '"__lambda__"' in layout:
        return (
            "The network cannot be saved, because it holds a `lambda`: call keras.ops "
            "on the tensor instead, as in keras.ops.sum(x, axis=1)."
        )
    return None


def _as_inputs(windows: np.ndarray, known: np.ndarray) -> Any:
    """A batch in the form that `assemble`'s model takes."""
    if known.shape[1]:
        return [tf.constant(windows), tf.constant(known)]
    return tf.constant(windows)


def in_batches(predict: Callable[[Any], Any], x: Windows) -> np.ndarray:
    """What `predict` gives for all the windows."""
    outputs = []
    for start in range(0, len(x), _PREDICTED_AT_ONCE):
        inputs = _as_inputs(*x[start : start + _PREDICTED_AT_ONCE])
        outputs.append(predict(inputs).numpy())
    return np.concatenate(outputs)


def _flat(tensors: list[Any]) -> tf.Tensor:
    vectors = [tf.reshape(tf.convert_to_tensor(tensor), [-1]) for tensor in tensors]
    return tf.concat([tf.cast(vector, tf.float32) for vector in vectors], axis=0)


def _graph(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function` as a TensorFlow graph, for arguments shaped like these."""
    return tf.function(function, autograph=False).get_concrete_function(*arguments)


class KerasNetwork:
    """A `Network` whose `weights` are copied into a Keras model for each call."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        # The statistics of batch normalisation are here too. Their gradient is zero.
        self._variables = [each for each in model.weights if "float" in each.dtype]
        self.weights = _flat(self._variables).numpy().copy()
        self._learn_graph: Any = None
        self._predict_graph: Any = None

    def assign(self, weights: Any) -> None:
        """Copy a flat vector into the model, within any constraints of its layers."""
        sizes = [int(np.prod(variable.shape)) for variable in self._variables]
        parts = tf.split(weights, sizes)
        for variable, part in zip(self._variables, parts, strict=True):
            value = tf.cast(tf.reshape(part, variable.shape), variable.dtype)
            variable.assign(
                variable.constraint(value) if variable.constraint else value
            )

    def _learn(
        self, loss: Loss, weights: tf.Tensor, inputs: Any, wanted: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """A batch's errors, the gradient, and the weights as the layers left them."""
        self.assign(weights)
        missing = tf.math.is_nan(wanted)
        with tf.GradientTape() as tape:
            outputs = tf.cast(self._model(inputs, training=True), tf.float32)
            errors = tf.where(missing, 0.0, outputs - wanted)
            sizes = errors**2 if loss.name == "mse" else tf.abs(errors)
            total = tf.reduce_mean(sizes * loss.importance)
            total += sum(self._model.losses)  # the layers' own penalties
        sources = [variable.value for variable in self._variables]
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        for place, variable in enumerate(self._variables):
            if not variable.trainable:
                gradients[place] = tf.zeros_like(variable.value)
        return outputs - wanted, _flat(gradients), _flat(self._variables)

    def learn(
        self, inputs: tuple[np.ndarray, np.ndarray], wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        batch = (tf.constant(self.weights), _as_inputs(*inputs), tf.constant(wanted))
        if self._learn_graph is None:
            self._learn_graph = _graph(partial(self._learn, loss), *batch)
        errors, gradient, weights = self._learn_graph(*batch)
        self.weights[:] = weights.numpy()  # with new statistics, and constrained
        return errors.numpy(), gradient.numpy()

    def _predict(self, weights: tf.Tensor, inputs: Any) -> tf.Tensor:
        self.assign(weights)
        return self._model(inputs, training=False)

    def predict(self, x: Windows) -> np.ndarray:
        weights = tf.constant(self.weights)
        if self._predict_graph is None:
            any_batch = keras.tree.map_structure(
                lambda each: tf.TensorSpec((None, *each.shape[1:])), _as_inputs(*x[:1])
            )
            self._predict_graph = _graph(self._predict, weights, any_batch)
        return in_batches(lambda inputs: self._predict_graph(weights, inputs), x)
