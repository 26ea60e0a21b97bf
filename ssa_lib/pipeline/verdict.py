"""The one rule by which a model is called better, or worse, than a rival."""

import numpy as np
from numpy.typing import ArrayLike

from ssa_lib.evaluation import diebold_mariano, score

SIGNIFICANCE = 0.05
_SAME = 5e-4  # a smaller difference would be shown as 0.0%
_ROUNDING = 1e-9  # of the values: a smaller error is none
_SMALLEST_P_SHOWN = 0.001


def beyond_rounding(rmse: float, actual: ArrayLike) -> float:
    """This RMSE, or 0 if it is only that of rounding the `actual` values."""
    rounding = _ROUNDING * np.nanmax(np.abs(np.asarray(actual, dtype=float)))
    return rmse if rmse > rounding else 0.0


def rmse_beyond_rounding(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The RMSE of these predictions, or 0 if it is only that of rounding."""
    return beyond_rounding(score(actual, predicted)["rmse"], actual)


def against(
    rival_name: str,
    actual: ArrayLike,
    ours: ArrayLike,
    rival: ArrayLike,
    overlap: int = 1,
) -> str:
    """Words such as "12.0% better than PLS (RMSE 0.88 against 1, p = 0.003)".

    A difference counts only if the Diebold–Mariano test finds it. The rows are in
    order, and the errors of up to `overlap` neighbours may be alike.
    """
    our_rmse = rmse_beyond_rounding(actual, ours)
    rival_rmse = rmse_beyond_rounding(actual, rival)
    figures = f"RMSE {our_rmse:.4g} against {rival_rmse:.4g}"
    if len(np.asarray(actual)) < 2:
        return f"not shown to be better than {rival_name} by one value ({figures})"
    if np.isclose(our_rmse, rival_rmse, rtol=_SAME, atol=0):
        return f"no better than {rival_name} ({figures})"

    p_value = diebold_mariano(actual, ours, rival, overlap)["p_value"]
    chance = f"p = {p_value:.2g}"
    if p_value < _SMALLEST_P_SHOWN:
        chance = f"p < {_SMALLEST_P_SHOWN}"
    evidence = f"({figures}, {chance})"
    if not rival_rmse:
        return f"worse than {rival_name}, which made no error {evidence}"

    size = f"{abs(our_rmse / rival_rmse - 1):.1%}"
    won = our_rmse < rival_rmse
    if p_value < SIGNIFICANCE:
        return f"{size} {'better' if won else 'worse'} than {rival_name} {evidence}"
    if won:
        lead = f"though {size} ahead on these rows"
        return f"no better than {rival_name} beyond chance, {lead} {evidence}"
    return f"{size} worse than {rival_name}, though that may be chance {evidence}"
