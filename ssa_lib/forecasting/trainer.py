"""`train_network`: the fast trainer, on plain arrays."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.forecasting.network import USUAL, Network, to_keras
from ssa_lib.forecasting.training import Examples, Trained, train

_COUNTS = ("window", "units", "layers", "batch_size", "filters", "kernel")
_POOLED_STEPS = 2  # pooling keeps the larger of each pair


class TrainedNetwork:
    """What `train_network` returns.

    Attributes:
        history: A row an epoch, from 1, with its `learning_rate`, `loss` and `val_loss`.
        best_epoch: The epoch whose weights were kept.
    """

    def __init__(
        self, network: Network, state: Trained, target_shape: tuple[int, ...]
    ) -> None:
        self._network = network
        self._target_shape = target_shape
        epochs = pd.RangeIndex(1, len(state.history) + 1, name="epoch")
        self.history = pd.DataFrame(
            state.history, epochs, ["learning_rate", "loss", "val_loss"]
        )
        self.best_epoch = state.best_epoch + 1

    def predict(self, x: ArrayLike) -> np.ndarray:
        """A forecast for each window of `x`, shaped as the rows of the training `y` were."""
        windows = _windows("x", x)
        _require_shape("x", windows, (self._network.window, self._network.n_inputs))
        no_targets = np.empty((len(windows), 0), np.float32)
        forecasts = _examples(windows, no_targets).predict(self._network)
        return forecasts.reshape(len(windows), *self._target_shape)

    def to_keras(self) -> Any:
        """The same network, with its weights, as an ordinary Keras model."""
        return to_keras([self._network])


def train_network(
    x: ArrayLike,
    y: ArrayLike,
    params: Mapping[str, Any],
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
    epochs: int = 40,
    loss: str = "mse",
) -> TrainedNetwork:
    """Train [convolution → pooling] → LSTM → dropout → linear outputs with Adam, without TensorFlow.

    Args:
        x: Scaled inputs (window, step, column), or (window, step) for one series, as `make_windows` cuts them.
        y: Scaled targets (window, step ahead), or one a window.
        params: Any of `units` (50), `layers` (1), `dropout` (0.2), `learning_rate` (0.001) and `batch_size` (32).
            `filters` puts a causal convolution of `kernel` (3) steps in front. `window`, if given, must be x's.
        validation: Windows and targets to watch. The rate is halved after every 3 epochs without a better loss on
            them, training stops after 10, and the best epoch is kept. Without them, the last one is.
        seed: Fixes the starting weights, the batches and the dropout.
        epochs: The most passes over the windows.
        loss: "mse" or "mae".

    Examples:
        >>> x = np.random.default_rng(0).random((200, 5))
        >>> network = train_network(x, x[:, -1], {"units": 8, "dropout": 0, "learning_rate": 0.03})
        >>> bool(np.abs(network.predict(x) - x[:, -1]).mean() < 0.05)
        True
    """
    require_count("seed", seed, 0)
    require_count("epochs", epochs)
    require_choice("loss", loss, ["mse", "mae"])
    windows = _windows("x", x)
    examples = _examples(windows, _targets("y", y, len(windows)))
    settings = _settings(params, window=windows.shape[1])

    watched = None
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError(
                f"validation is a {type(validation).__name__}, not a pair: give (x_val, y_val)."
            )
        val_windows = _windows("x_val", validation[0])
        val_targets = _targets("y_val", validation[1], len(val_windows))
        _require_shape("x_val", val_windows, windows.shape[1:])
        _require_shape("y_val", val_targets, examples.wanted.shape[1:])
        watched = _examples(val_windows, val_targets)

    rates = [settings["learning_rate"]] * epochs
    with threadpool_limits(
        1
    ):  # the matrices are small: more threads are slower, and round differently
        state = train(settings, examples, watched, rates, seed, loss)
    return TrainedNetwork(
        examples.network(settings, state.weights), state, np.shape(y)[1:]
    )


def _settings(params: Mapping[str, Any], window: int) -> dict[str, Any]:
    """`params`, checked, with the usual value for each one left out."""
    for name, value in params.items():
        require_choice("parameter", name, dict.fromkeys([*USUAL, *_COUNTS]))
        if name in _COUNTS:
            require_count(name, value)
    settings: dict[str, Any] = {"window": window, **USUAL, **params}
    if settings["window"] != window:
        wanted = settings["window"]
        raise InputError(
            f"window={wanted}, but x has {window} steps: cut x to that length, as in x[:, -{wanted}:]."
        )
    if "kernel" in params and "filters" not in params:
        raise InputError(
            f"kernel={params['kernel']} has no convolution to shape: give filters too, or leave it out."
        )
    if "filters" in params and window < _POOLED_STEPS:
        raise InputError(
            f"x has {window} step, and pooling needs {_POOLED_STEPS}: cut longer windows."
        )
    rate = settings["learning_rate"]
    if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(
            f"learning_rate={rate!r} is not allowed: give a number above 0, such as 0.001."
        )
    dropout = settings["dropout"]
    if not isinstance(dropout, Real) or not 0 <= float(dropout) < 1:
        raise InputError(
            f"dropout={dropout!r} is not allowed: give a share of at least 0 and below 1."
        )
    return settings | {
        "base": "none"
    }  # the network gives the forecast itself, not a correction


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not an array of numbers ({error}): leave out text columns."
        ) from error
    if missing := np.count_nonzero(~np.isfinite(array)):
        raise InputError(
            f"{name} has {missing} missing or infinite value(s): leave out the windows that hold them."
        )
    return array


def _windows(name: str, x: ArrayLike) -> np.ndarray:
    windows = _numbers(name, x)
    if windows.ndim not in (2, 3) or not windows.size:
        raise InputError(
            f"{name} has shape {windows.shape}: give (window, step, column), as make_windows does."
        )
    return np.atleast_3d(windows)


def _targets(name: str, y: ArrayLike, n_windows: int) -> np.ndarray:
    targets = _numbers(name, y)
    if targets.ndim not in (1, 2) or len(targets) != n_windows or not targets.size:
        raise InputError(
            f"{name} has shape {targets.shape}: give a row of targets for each of {n_windows} windows."
        )
    return targets.reshape(n_windows, -1)


def _require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape[1:] != shape:
        raise InputError(
            f"Each row of {name} has shape {array.shape[1:]}, not {shape} as in training: cut both alike."
        )


def _examples(windows: np.ndarray, targets: np.ndarray) -> Examples:
    """The windows laid end to end as one series, with an origin at the end of each."""
    steps, columns = windows.shape[1:]
    rows = windows.reshape(-1, columns)
    origins = np.arange(steps - 1, len(rows), steps)
    nothing_known = np.empty((len(rows) + targets.shape[1], 0), np.float32)
    return Examples(rows, nothing_known, origins, targets)
