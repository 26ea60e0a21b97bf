"""The families that can be asked for by name, and the adapters for all others."""

import re
import zlib
from typing import TypeAlias

from optuna.distributions import IntDistribution
from sklearn.base import BaseEstimator, is_classifier

from ssa_lib.errors import InputError, require_choice
from ssa_lib.models import builders
from ssa_lib.models.boosting import BoostingFamily
from ssa_lib.models.bp import BPFamily
from ssa_lib.models.dense import DenseFamily
from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params
from ssa_lib.models.gaussian_process import GaussianProcessFamily
from ssa_lib.models.keras_family import Builder, KerasFamily
from ssa_lib.models.lstm import CNNLSTMFamily, LSTMFamily
from ssa_lib.models.pls import PLSFamily
from ssa_lib.models.regressor import RegressorFamily
from ssa_lib.models.ridge import RidgeFamily
from ssa_lib.models.smoothing import SmoothingFamily
from ssa_lib.models.svr import SVRFamily

# A name, a Keras builder or a scikit-learn regressor.
ModelChoice: TypeAlias = str | Builder | BaseEstimator

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # of a function, in one process

FAMILIES: dict[str, Family] = {
    "lstm": LSTMFamily(),
    "cnn-lstm": CNNLSTMFamily(),
    "gru": KerasFamily(builders.gru, "GRU"),
    "bilstm": KerasFamily(builders.bilstm, "BiLSTM"),
    "attention": KerasFamily(
        builders.attention, "attention LSTM", {"heads": IntDistribution(1, 4)}
    ),
    "linear": RidgeFamily(),
    "smoothing": SmoothingFamily(),
    "gp": GaussianProcessFamily(),
    "boosting": BoostingFamily(),
    "dense": DenseFamily(),
    "bp": BPFamily(),
    "svr": SVRFamily(),
    "pls": PLSFamily(),
}


def family_for(choice: ModelChoice, argument: str = "model") -> Family:
    """The family that a user has chosen with the argument of this name."""
    if isinstance(choice, str):
        require_choice(argument, choice, FAMILIES)
        return FAMILIES[choice]
    if isinstance(choice, type):
        raise InputError(
            f"{argument}={choice.__name__} is a class: give a regressor such as "
            "Ridge(), with its brackets, or a function that builds a Keras model."
        )
    is_estimator = hasattr(choice, "get_params") and hasattr(type(choice), "predict")
    if is_estimator and not is_classifier(choice):
        return RegressorFamily(choice)
    if callable(choice) and not hasattr(choice, "fit"):
        return KerasFamily(choice)
    raise InputError(
        f"{argument} is a {type(choice).__name__}: give a name, a scikit-learn "
        "regressor, or a function build(params, input_shape, horizon) that returns a "
        "new Keras model."
    )


def choice_of(family: Family) -> ModelChoice:
    """What `family_for` needs to give this family again."""
    for name, named in FAMILIES.items():
        if type(named) is type(family) and named.label == family.label:
            return name
    if isinstance(family, KerasFamily):
        return family.build
    assert isinstance(family, RegressorFamily)
    return family.regressor


def fingerprint(family: Family, params: Params, sample: Examples | None) -> str:
    """Text that changes when the user's model does, for a stored search to compare."""
    choice = choice_of(family)
    if isinstance(choice, str):
        return choice
    if isinstance(family, KerasFamily) and sample:
        layout = family.layout(params, sample)
        return f"a network with checksum {zlib.crc32(layout.encode()):08x}"
    settings = str(family.usual)
    return f"{family.label} with {_ADDRESS.sub('', settings)}"
