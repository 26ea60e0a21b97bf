"""Keras and scikit-learn models in their libraries' safe formats, .keras and skops.

Neither holds code. A file names classes, and we open it only if we know them all.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator

from ssa_lib.errors import InputError

if TYPE_CHECKING:
    import keras

Trusted = list[Callable[..., Any]]

# The inner parts of scikit-learn's regressors that skops does not open unasked. None
# runs code from the file, but a forged tree can crash the process that uses it.
_SCIKIT_LEARN_PARTS = re.compile(
    r"""sklearn\.(
        tree\._tree\.Tree
        | ensemble\._hist_gradient_boosting\.predictor\.TreePredictor
        | neighbors\._(kd_tree\.KDTree|ball_tree\.BallTree)
        | metrics\._dist_metrics\.\w+Distance64
        | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
        | gaussian_process\.kernels\.(RBF|Matern|RationalQuadratic|ExpSineSquared
            |DotProduct|ConstantKernel|WhiteKernel|Sum|Product|Exponentiation)
        | model_selection\._split\.(KFold|TimeSeriesSplit)
        | metrics\._scorer\._(Passthrough)?Scorer
        | metrics\._regression\.\w+_(error|score|loss)
        | feature_selection\._univariate_selection\.[fr]_regression
        | feature_selection\._mutual_info\.mutual_info_regression
        | utils\._bunch\.Bunch
    )""",
    re.VERBOSE,
)


def name_of(own: Callable[..., Any]) -> str:
    """The name of a class or a function, even inside a `functools.partial`."""
    own = getattr(own, "func", own)
    return getattr(own, "__name__", type(own).__name__)


def _untrusted(file: Path, names: list[str]) -> InputError:
    listed = ", ".join(names)
    return InputError(
        f"{file.name} uses {listed}, which a saved model does not hold: "
        "if you trust the model, define or import each, "
        "and pass them as load(folder, trusted=[...])."
    )


def save_network(model: "keras.Model", file: Path) -> None:
    from ssa_lib.models.keras_network import why_unsavable

    if reason := why_unsavable(model):
        raise InputError(reason)
    model.save(file)


def load_network(file: Path, trusted: Trusted) -> "keras.Model":
    from ssa_lib.models.keras_files import open_network

    own = {name_of(each): each for each in trusted}
    try:
        return open_network(file, own)
    except (TypeError, ValueError) as error:
        unknown = re.findall(r"Could not locate \w+ '(.+?)'", str(error))
        if unknown:
            raise _untrusted(file, unknown[-1:]) from error
        raise


def save_regressor(regressor: BaseEstimator, file: Path) -> None:
    import skops.io

    skops.io.dump(regressor, file)
    if any("<lambda>" in name for name in skops.io.get_untrusted_types(file=file)):
        raise InputError(
            "The regressor cannot be saved, because it holds a `lambda`: "
            "use a function with a name, such as np.log1p or one of your own."
        )


def load_regressor(file: Path, trusted: Trusted) -> BaseEstimator:
    import skops.io

    own = {f"{each.__module__}.{name_of(each)}" for each in trusted}
    needed = skops.io.get_untrusted_types(file=file)
    unknown = [
        name
        for name in needed
        if name not in own and not _SCIKIT_LEARN_PARTS.fullmatch(name)
    ]
    if unknown:
        raise _untrusted(file, unknown)
    return skops.io.load(file, trusted=needed)
