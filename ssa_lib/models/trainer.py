"""`train_network`: the fast trainer, on plain arrays."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.models.examples import LOSSES, Examples, Loss, Windows
from ssa_lib.models.family import Params
from ssa_lib.models.layers import POOLED_STEPS
from ssa_lib.models.lstm import CNNLSTMFamily, LSTMFamily, LSTMNetwork
from ssa_lib.models.training import Trained, last
from ssa_lib.threads import one_thread

if TYPE_CHECKING:
    import keras

_COUNTS = ("window", "units", "layers", "batch_size", "filters", "kernel")
_PARAMETERS = (*_COUNTS, "dropout", "learning_rate")


class TrainedNetwork:
    """What `train_network` returns.

    Attributes:
        history: A row an epoch, from 1, with `learning_rate`, `loss` and `val_loss`.
        best_epoch: The epoch whose weights were kept.
    """

    def __init__(
        self, network: LSTMNetwork, trained: Trained, target_shape: tuple[int, ...]
    ) -> None:
        self._network = network
        self._target_shape = target_shape
        epochs = pd.RangeIndex(1, len(trained.history) + 1, name="epoch")
        columns = ["learning_rate", "loss", "val_loss"]
        self.history = pd.DataFrame(trained.history, epochs, columns)
        self.best_epoch = trained.best_epoch + 1

    def predict(self, x: ArrayLike) -> np.ndarray:
        """A forecast for each window of `x`, shaped as the rows of `y` were."""
        windows = _windows("x", x)
        _require_shape("x", windows, self._network.window_shape)
        forecasts = self._network.predict(Windows.of(windows))
        return forecasts.reshape(len(windows), *self._target_shape)

    def to_keras(self) -> "keras.Model":
        """The same network, with its weights, as an ordinary Keras model."""
        return self._network.to_keras()


def train_network(
    x: ArrayLike,
    y: ArrayLike,
    params: Mapping[str, Any],
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
    epochs: int = 40,
    loss: str = "mse",
) -> TrainedNetwork:
    """Train an LSTM or a CNN-LSTM with Adam, without TensorFlow.

    Args:
        x: Scaled inputs (window, step, column), or (window, step) for one series, as
            `make_windows` cuts them.
        y: Scaled targets (window, step ahead), or one a window.
        params: Any of `units` (50), `layers` (1), `dropout` (0.2), `learning_rate`
            (0.001) and `batch_size` (32). `filters` puts a causal convolution of
            `kernel` (3) steps, and pooling, in front. `window`, if given, must be x's.
        validation: Windows and targets to watch. The rate is halved after every 3
            epochs without a better loss on them, training stops after 10, and the best
            epoch is kept. Without them, the last one is.
        seed: Fixes the starting weights, the batches and the dropout.
        epochs: The most passes over the windows.
        loss: "mse" or "mae".

    Examples:
        >>> x = np.random.default_rng(0).random((200, 5))
        >>> params = {"units": 8, "dropout": 0, "learning_rate": 0.03}
        >>> network = train_network(x, x[:, -1], params)
        >>> bool(np.abs(network.predict(x) - x[:, -1]).mean() < 0.05)
        True
    """
    require_count("seed", seed, 0)
    require_count("epochs", epochs)
    require_choice("loss", loss, LOSSES)
    windows = _windows("x", x)
    targets = _targets("y", y, len(windows))
    examples = Examples(Windows.of(windows), targets, Loss(loss))
    family = CNNLSTMFamily() if "filters" in params else LSTMFamily()
    settings = family.usual | {"window": windows.shape[1]} | dict(params)
    _check(settings, steps=windows.shape[1])

    watched = None
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError(
                f"validation is a {type(validation).__name__}, not a pair: "
                "give (x_val, y_val)."
            )
        val_windows = _windows("x_val", validation[0])
        val_targets = _targets("y_val", validation[1], len(val_windows))
        _require_shape("x_val", val_windows, windows.shape[1:])
        _require_shape("y_val", val_targets, targets.shape[1:])
        watched = Examples(Windows.of(val_windows), val_targets, Loss(loss))

    rates = [settings["learning_rate"]] * epochs
    with one_thread():
        trained = last(
            family.train(settings, examples, rates, seed, watched, len(windows))
        )
    network = family.trained_network(family.state(settings, examples, trained.weights))
    return TrainedNetwork(network, trained, np.shape(y)[1:])


def _check(settings: Params, steps: int) -> None:
    for name, value in settings.items():
        require_choice("parameter", name, _PARAMETERS)
        if name in _COUNTS:
            require_count(name, value)
    window = settings["window"]
    if window != steps:
        raise InputError(
            f"window={window}, but x has {steps} steps: "
            f"cut x to that length, as in x[:, -{window}:]."
        )
    if "kernel" in settings and "filters" not in settings:
        raise InputError(
            f"kernel={settings['kernel']} has no convolution to shape: "
            "give filters too, or leave it out."
        )
    if "filters" in settings and steps < POOLED_STEPS:
        raise InputError(
            f"x has {steps} step, and pooling needs {POOLED_STEPS}: cut longer windows."
        )
    rate = settings["learning_rate"]
    if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(
            f"learning_rate={rate!r} is not allowed: "
            "give a number above 0, such as 0.001."
        )
    dropout = settings["dropout"]
    if not isinstance(dropout, Real) or not 0 <= float(dropout) < 1:
        raise InputError(
            f"dropout={dropout!r} is not allowed: "
            "give a share of at least 0 and below 1."
        )


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not an array of numbers ({error}): leave out text columns."
        ) from error
    missing = np.count_nonzero(~np.isfinite(array))
    if missing:
        raise InputError(
            f"{name} has {missing} missing or infinite value(s): "
            "leave out the windows that hold them."
        )
    return array


def _windows(name: str, x: ArrayLike) -> np.ndarray:
    windows = _numbers(name, x)
    if windows.ndim not in (2, 3) or not windows.size:
        raise InputError(
            f"{name} has shape {windows.shape}: "
            "give (window, step, column), as make_windows does."
        )
    return np.atleast_3d(windows)


def _targets(name: str, y: ArrayLike, n_windows: int) -> np.ndarray:
    targets = _numbers(name, y)
    if targets.ndim not in (1, 2) or len(targets) != n_windows or not targets.size:
        raise InputError(
            f"{name} has shape {targets.shape}: "
            f"give a row of targets for each of {n_windows} windows."
        )
    return targets.reshape(n_windows, -1)


def _require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape[1:] != shape:
        raise InputError(
            f"Each row of {name} has shape {array.shape[1:]}, "
            f"not {shape} as in training: cut both alike."
        )
