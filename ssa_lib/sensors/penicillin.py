"""A fed-batch penicillin fermenter, from the equations of Birol, Ündey and Çinar (2002)."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from ssa_lib.errors import InputError, require_choice, require_count

RECIPE = {  # the range of each setting
    "feed": (0.030, 0.055),  # L/h of sugar syrup
    "aeration": (6.0, 11.0),  # L/h
    "agitation": (20.0, 40.0),  # W
    "temperature": (296.0, 300.0),  # K
    "ph": (4.8, 5.3),
    "inoculum": (0.05, 0.20),  # g/L of biomass at the start
}
_STATES = ["biomass", "substrate", "oxygen", "penicillin", "volume", "co2", "heat"]
_NOISE = {
    "feed": 4e-4,
    "aeration": 0.05,
    "oxygen": 0.002,
    "co2": 0.01,
    "volume": 0.1,
    "heat": 150.0,
}
_LAB_NOISE = 0.01  # of the value
_DRIFT = np.array(
    [0.15, 0.05, 0.05, 0.001, 0.01]
)  # how far the first five settings wander, as a share


def rates(
    state: Sequence[float],
    feed: float,
    air: float,
    power: float,
    kelvin: float,
    ph: float,
) -> list[float]:
    """The change an hour of biomass, substrate, oxygen, penicillin, volume, CO2 and heat."""
    x, s, c, p, v = (max(value, 0.0) for value in state[:5])
    acid, rt = 10**-ph, 1.987 * kelvin
    climate = (7e3 * math.exp(-5100 / rt) - 1e33 * math.exp(-50000 / rt)) / (
        1 + 1e-10 / acid + acid / 7e-5
    )
    growth = 0.092 * climate * s / (0.15 * x + s) * c / (0.02 * x + c)
    production = 0.005 * s / (0.0002 + s + s * s / 0.10) * c**3 / (5e-4 * x + c**3)
    upkeep = 0.014 * s / (1e-6 + s)  # starving cells cannot eat sugar that is not there
    filling = feed - 2.5e-4 * v * math.expm1(5 * (kelvin - 273) / 100)
    dilution, transfer = filling / v, 70 * math.sqrt(air) * (power / v) ** 0.4
    new_cells = (growth - dilution) * x
    return [
        new_cells,
        -(growth / 0.45 + production / 0.90 + upkeep) * x
        + feed * 600 / v
        - dilution * s,
        -(growth / 0.04 + production / 0.20 + 0.467) * x
        + transfer * (1.16 - c)
        - dilution * c,
        production * x - (0.04 + dilution) * p,
        filling,
        0.143 * new_cells + 4e-7 * x + 1e-4,
        (60 * new_cells + 1.6783e-4 * x) * v,
    ]


def _batch(
    recipe: np.ndarray, ages: np.ndarray, noise: float, rng: np.random.Generator
) -> pd.DataFrame:
    """The true course of one batch. The feed opens once the first sugar is spent."""
    speeds, phases = (
        2 * np.pi / rng.uniform(60, 400, (5, 3)),
        rng.uniform(0, 2 * np.pi, (5, 3)),
    )

    def settings(age: float, fed: bool) -> list[float]:
        feed, *rest = (
            recipe[:5]
            * (1 + noise * _DRIFT * np.sin(speeds * age + phases).mean(axis=1))
        ).tolist()
        return [feed * fed, *rest]

    def slope(age: float, state: np.ndarray, fed: bool) -> list[float]:
        return rates(state.tolist(), *settings(age, fed))

    def spent(age: float, state: np.ndarray, fed: bool) -> float:
        return state[1] - 0.3

    spent.terminal = True  # type: ignore[attr-defined]
    solver = {"method": "LSODA", "rtol": 1e-5, "atol": 1e-9, "dense_output": True}
    start = [recipe[5], 15.0, 1.16, 0.0, 100.0, 0.5, 0.0]
    first = solve_ivp(
        slope, (0, ages[-1]), start, args=(False,), events=spent, **solver
    )
    second = solve_ivp(
        slope, (first.t[-1], ages[-1] + 1), first.y[:, -1], args=(True,), **solver
    )
    fed = ages > first.t[-1]
    states = np.where(fed, second.sol(ages), first.sol(ages)).T.clip(0)
    flows = np.array([settings(age, on)[:2] for age, on in zip(ages, fed, strict=True)])
    return pd.DataFrame(
        np.column_stack([ages, flows, states]),
        columns=["age", "feed", "aeration", *_STATES],
    )


def simulate_penicillin(
    recipes: int | pd.DataFrame = 30,
    *,
    lab: Sequence[str] = ("penicillin",),
    noise: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate batches of 400 hours, with a row every 4: `batch`, seven online inputs, and the `lab` values.

    Args:
        recipes: A number of batches with random recipes, or a table with a row a batch and any of the
            columns in `RECIPE`. A setting that is left out takes the middle of its range.
        lab: What the laboratory measures, in g/L: "penicillin", "biomass" or "substrate".
        noise: The size of the disturbances and of the measurement noise. 0 switches both off.
        seed: The same seed gives the same batches.

    Examples:
        >>> simulate_penicillin(2).shape
        (200, 9)
    """
    rng, (low, high) = np.random.default_rng(seed), np.array(list(RECIPE.values())).T
    if not isinstance(recipes, pd.DataFrame):
        require_count("recipes", recipes)
        recipes = pd.DataFrame(
            rng.uniform(low, high, (recipes, len(RECIPE))), columns=list(RECIPE)
        )
    require_count("len(recipes)", len(recipes))
    for name in recipes:
        require_choice("setting", name, RECIPE)
        if not recipes[name].between(*RECIPE[name]).all():
            raise InputError(
                f"A recipe's {name} is missing or outside {RECIPE[name]}: keep it within that range."
            )
    for name in lab:
        require_choice("lab", name, ["penicillin", "biomass", "substrate"])
    if not 0 <= noise <= 5:
        raise InputError(f"noise={noise!r} is not allowed: give a number from 0 to 5.")
    full = recipes.reindex(columns=list(RECIPE)).fillna(
        dict(zip(RECIPE, (low + high) / 2, strict=True))
    )
    batches = [
        _batch(recipe, np.arange(4.0, 401, 4), noise, rng)
        for recipe in full.to_numpy(float)
    ]
    table = (
        pd.concat(batches, keys=range(1, len(batches) + 1), names=["batch"])
        .reset_index(0)
        .reset_index(drop=True)
    )
    for name, size in _NOISE.items():
        table[name] += noise * size * rng.normal(size=len(table)) * (table[name] > 0)
    for name in lab:
        table[name] *= 1 + noise * _LAB_NOISE * rng.normal(size=len(table))
    return table[["batch", "age", *_NOISE, *lab]]
