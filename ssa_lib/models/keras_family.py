"""Any Keras model as a family. TensorFlow is imported only when one is used."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from optuna.distributions import CategoricalDistribution

from ssa_lib.errors import InputError, one_line
from ssa_lib.models.examples import Examples, Windows
from ssa_lib.models.family import Params, Space, State
from ssa_lib.models.sequence import SequenceFamily, shape_of
from ssa_lib.models.training import Network

if TYPE_CHECKING:
    import keras

Builder = Callable[[Params, tuple[int, int], int], "keras.Model"]
_USERS_OWN = "Keras network"
_SET_BY_THE_PIPELINE = ("epochs", "rates")


class KerasFamily(SequenceFamily):
    """The networks that `build(params, input_shape, horizon)` returns."""

    # TensorFlow's threads and caches can be set only before it starts. As they come,
    # they would change the rounding, and keep memory for every trial.
    trains_apart = True
    worker_bytes = 700e6  # TensorFlow, once imported

    def __init__(
        self, build: Builder, label: str = _USERS_OWN, space: Space | None = None
    ) -> None:
        self.build = build
        self.label = label
        layers = {"layers": CategoricalDistribution([1])}
        self.space = {**SequenceFamily.space, **layers, **(space or {})}

    def accepts(self, name: str) -> bool:
        """Only a user's builder knows its parameters."""
        return self.label == _USERS_OWN and name not in _SET_BY_THE_PIPELINE

    def layout(self, params: Params, examples: Examples) -> str:
        """The network's layers and their settings, without Keras's numbering."""
        from ssa_lib.models.keras_network import assemble, layout_of

        return layout_of(assemble(self.build, params, **shape_of(examples)))

    def uses_gpu(self) -> bool:
        from ssa_lib.models.keras_import import tf

        return bool(tf.config.get_visible_devices("GPU"))

    def check(self, params: Params, examples: Examples) -> None:
        from ssa_lib.models.keras_network import assemble, compiled_parts, why_unsavable

        super().check(params, examples)
        try:
            model = assemble(self.build, params, **shape_of(examples))
        except InputError:
            raise
        except Exception as error:
            cause = one_line(error)
            raise InputError(
                f"The network cannot be built from {params} ({cause}): it must be "
                "build(params, input_shape, horizon), and any other parameter that "
                "it reads must be in `space`."
            ) from error
        if compiled_parts(model):
            warnings.warn(
                "The builder compiles its model, but that optimiser and loss are not "
                "used: networks train with Adam and the estimator's loss.",
                stacklevel=2,
            )
        if reason := why_unsavable(model):
            warnings.warn(reason, stacklevel=2)

    def network(
        self, params: Params, examples: Examples, rng: np.random.Generator
    ) -> Network:
        from ssa_lib.models.keras_network import KerasNetwork, assemble

        seed = int(rng.integers(2**31))
        model = assemble(self.build, params, **shape_of(examples), seed=seed)
        return KerasNetwork(model)

    def portable(self, state: State) -> State:
        """The Keras model itself, which no longer needs its builder."""
        from ssa_lib.models.keras_network import KerasNetwork, assemble, compiled_parts

        if "model" in state:
            return state
        model = assemble(self.build, state["params"], **state["shape"])
        for part in compiled_parts(model):  # or its loss would be needed to load it
            part.optimizer = None
            part.compiled = False
        KerasNetwork(model).assign(state["weights"])
        return {"model": model}

    def predict(self, state: State, x: Windows) -> np.ndarray:
        from ssa_lib.models.keras_network import in_batches

        return in_batches(self.portable(state)["model"], x)

    def to_keras(self, state: State) -> "keras.Model":
        from ssa_lib.models.keras_import import keras

        model = self.portable(state)["model"]
        try:
            copy = keras.models.clone_model(model, recursive=True)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise InputError(
                "Keras cannot copy this network: replace any Lambda by keras.ops, and "
                "give each class of your own a get_config method."
            ) from error
        copy.set_weights(model.get_weights())
        return copy
