"""Models that earlier releases saved, brought to today's format as they are opened."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.models.lstm import LSTMNetwork

Plain = dict[str, Any]


def from_format_1(kind: str, old: Plain) -> Plain:
    """Format 1 had a layout for each estimator. Format 2 has teams of members."""
    state = _forecaster(old) if kind == "Forecaster" else _sensor(old)
    state["results"]["reading_"] = {}
    return state


def from_format_2(kind: str, old: Plain) -> Plain:
    """A forecaster had one transform of the target, and intervals of a fixed width."""
    if kind != "Forecaster":
        return old
    fitted = dict(old["fitted"])
    groundwork = {
        name: fitted.pop(name) for name in ("features", "baselines", "spreads")
    }
    fitted["groundworks"] = {"none": groundwork | {"step_spreads": {}}}
    fitted["rows"] = fitted.pop("recent")
    widths = {"widths": fitted.pop("widths"), "hourly": fitted.pop("hourly", None)}
    fitted["fixed_widths"] = widths

    settings = dict(old["settings"])
    if settings["network"] is None and settings.get("regressor") is None:
        settings["network"] = "lstm"  # which was the default
    results = old["results"] | {"refits_": old["results"]["backtest_"]["origin"][:1]}
    return {"settings": settings, "results": results, "fitted": fitted}


def from_format_3(kind: str, old: Plain) -> Plain:
    """A sensor had only lags for a memory. It filled no gap, and had no interval."""
    if kind != "SoftSensor":
        return old
    fitted = dict(old["fitted"])
    inputs = fitted.pop("inputs")
    group = inputs["group"]
    lags = inputs["lags"]
    history = fitted.get("history") or {"clock": {}, "age": None, "runs": {}}
    runs = history["runs"]
    runs = {label: run | {"moments": run["places"]} for label, run in runs.items()}
    memory = {"ends": list(range(lags + 1)), "totals": lags > 0 and group is not None}
    believed = np.full_like(inputs["limits"], np.inf) * [[-1], [1]]
    fitted |= {
        "targets": old["results"]["targets_"],
        "encoder": inputs["encoder"],
        "experience": inputs,
        "recall": {
            "memory": memory,
            "believed": believed,
            "categories": [],
            "filler": None,
        },
        "history": history | {"group": group, "runs": runs},
        "drifts": [],
        "typical": None,
        "learnt": [],
    }
    return old | {"fitted": fitted}


def from_format_4(kind: str, old: Plain) -> Plain:
    """A forecaster had no gap, and issued a forecast after every reading."""
    if kind != "Forecaster":
        return old
    schedule = {"horizon": old["settings"]["horizon"]}
    return old | {"fitted": old["fitted"] | {"schedule": schedule}}


def from_format_5(kind: str, old: Plain) -> Plain:
    """A forecaster looked for no calendar rules."""
    if kind != "Forecaster":
        return old
    return old | {"fitted": old["fitted"] | {"rules": {"names": []}}}


def _member(family: str, params: Plain, state: Plain, **others: Any) -> Plain:
    """The seed was not kept, and only a fit would need it."""
    return {"family": family, "params": params, "seed": 0, "state": state} | others


def _forecaster(old: Plain) -> Plain:
    horizon = old["settings"]["horizon"]
    n_known = horizon * old["features"]["scalers"]["known"].shape[1]
    teams = {}
    spreads = {}
    for name, corrector in old["models"]["correctors"].items():
        params = corrector["params"]
        family = "cnn-lstm" if "filters" in params else "lstm"
        shape = {"steps": params["window"], "n_known": n_known, "n_outputs": horizon}
        shape["n_columns"] = _n_columns(params, shape, corrector["members"][0].size)
        share = 1 / len(corrector["members"])
        states = [
            {"params": params, "shape": shape, "weights": weights}
            for weights in corrector["members"]
        ]
        teams[name] = [_member(family, params, each, share=share) for each in states]
        spreads[params["base"]] = corrector["spread"]
    fitted = {
        "features": old["features"],
        "baselines": old["models"]["baselines"],
        "spreads": spreads,
        "teams": teams,
        "widths": old["widths"],
        "recent": old["recent"],
    }
    return {"settings": old["settings"], "results": old["results"], "fitted": fitted}


def _n_columns(params: Plain, shape: Plain, n_weights: int) -> int:
    """It was not kept, but each column adds the same number of weights."""
    with_none = LSTMNetwork(params, n_columns=0, **shape).weights.size
    with_one = LSTMNetwork(params, n_columns=1, **shape).weights.size
    return (n_weights - with_none) // (with_one - with_none)


def _sensor(old: Plain) -> Plain:
    results = dict(old["fitted"])
    model = results.pop("model_")
    results["finalists_"] = pd.DataFrame()
    results["history_"] = pd.DataFrame()
    if old["settings"]["model"] == "bp":
        state = {name: model[name] for name in ("bound", "matrix", "layers")}
        team = [_member("bp", results["best_params_"], state)]
    else:
        team = [
            _svr_member(member, output, model["quantiles"])
            for output, members in enumerate(model["teams"])
            for member in members
        ]
    fitted = {"inputs": old["inputs"], "scales": model["scales"], "team": team}
    return {"settings": old["settings"], "results": results, "fitted": fitted}


def _svr_member(old: Plain, output: int, quantiles: np.ndarray) -> Plain:
    place = {"share": old["share"], "output": output}
    if not old["experts"]:
        return _member("pls", {}, {"coefficients": old["trend"][:, None]}, **place)
    state = {name: old[name] for name in ("trend", "matrix", "centres", "experts")}
    state["quantiles"] = quantiles if old["ranks"] else None
    return _member("svr", {}, {"outputs": [state]}, **place)
