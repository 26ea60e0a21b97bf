"""The usual contestants of a thesis, made from names such as "ISSA-CNN-LSTM"."""

import re
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from ssa_lib.errors import InputError
from ssa_lib.forecasting.forecaster import Forecaster
from ssa_lib.models.registry import FAMILIES
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.optimizers.issa import PARTS
from ssa_lib.pipeline.estimator import Estimator

_BLEND = "blend"
_WITHOUT_A_FLOCK = ("random", "tpe")
_WINDOW_LAGS = 8  # for a sensor's network, which would otherwise read a single row
_MODELS = [*FAMILIES, _BLEND]
_SHORT_NAME = re.compile(
    f"((?P<optimizer>{'|'.join(OPTIMIZERS)})-)?"
    f"(?P<model>{'|'.join(_MODELS)})"
    f"(-no-(?P<part>{'|'.join(PARTS)}))?"
)


def contestants(like: Estimator, names: Sequence[str]) -> dict[str, Any]:
    """Copies of an estimator, each with the model and optimiser that its name gives.

    Args:
        like: A `Forecaster` or `SoftSensor` with the target, the budget and any other
            settings that all are to share.
        names: A model alone, such as "LSTM", is untuned. "WOA-LSTM" is tuned by that
            optimiser, and "ISSA-LSTM-no-cauchy" by ISSA without that part. "blend" is
            the default search. Capitals make no difference.

    Returns:
        The estimators under the names as you typed them, for `experiment`.
    """
    if not isinstance(like, Estimator):
        raise InputError(
            f"like is a {type(like).__name__}: give a Forecaster or a SoftSensor "
            "first, and then the names."
        )
    if isinstance(names, str):
        raise InputError(f"names={names!r} is one text: give a list of names.")
    estimators: dict[str, Any] = {}
    for name in names:
        if str(name).lower() in map(str.lower, estimators):
            raise InputError(f"The model {name!r} is named twice: leave one out.")
        estimators[name] = clone(like).set_params(**_settings(like, name))
    return estimators


def _settings(like: Any, name: str) -> dict[str, Any]:
    """What a name changes in the estimator."""
    found = _SHORT_NAME.fullmatch(str(name).lower())
    if not found or (found["part"] and found["optimizer"] != "issa"):
        raise InputError(
            f"The model {name!r} is not known: give one of {', '.join(_MODELS)}; "
            f"to tune it, put one of {', '.join(OPTIMIZERS)} in front, as in ssa-lstm; "
            f"and for issa without one of {', '.join(PARTS)}, write issa-lstm-no-tent."
        )
    settings = _model_settings(like, found["model"])
    if found["optimizer"]:
        settings["optimizer"] = found["optimizer"]
    elif found["model"] != _BLEND:
        settings["n_trials"] = 1
    options = dict(like.options or {})
    if found["optimizer"] in _WITHOUT_A_FLOCK:
        options.pop("n_birds", None)
    if found["part"]:
        parts = options.get("parts", PARTS)
        options["parts"] = [part for part in parts if part != found["part"]]
    return settings | {"options": options or None}


def _model_settings(like: Estimator, model: str) -> dict[str, Any]:
    if not isinstance(like, Forecaster):
        if model == _BLEND:
            return {"model": None}
        if FAMILIES[model].reads_windows and like.get_params()["lags"] is None:
            return {"model": model, "lags": _WINDOW_LAGS}
        return {"model": model}
    if model == _BLEND:  # with the published recipe, no name would mean the LSTM
        return {"network": None, "regressor": None, "recipe": "corrected"}
    if FAMILIES[model].reads_windows:
        return {"network": model, "regressor": None}
    return {"network": None, "regressor": model}
