"""A fed-batch penicillin fermenter, after Birol, Ündey and Çinar (2002)."""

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
_MOST_NOISE = 5
_LAB = ["penicillin", "biomass", "substrate"]
_HOURS = 400
_SAMPLE_HOURS = 4.0

# The first five settings wander, each as the mean of a few slow waves.
_DRIFT = np.array([0.15, 0.05, 0.05, 0.001, 0.01])  # how far, as a share
_WAVES = 3
_WAVE_HOURS = (60, 400)  # the range of their periods

# The model's constants. Concentrations are in g/L, and times in hours.
_GAS_CONSTANT = 1.987  # cal/(mol K)
_GROWTH_FACTOR = 7e3  # Arrhenius' law, for growth and for death
_GROWTH_ENERGY = 5100  # cal/mol
_DEATH_FACTOR = 1e33
_DEATH_ENERGY = 50000
_ALKALI_LIMIT = 1e-10  # mol/L of hydrogen ions, below which growth falls by half
_ACID_LIMIT = 7e-5  # and above which it does
_FASTEST_GROWTH = 0.092
_GROWTH_SUGAR_LIMIT = 0.15  # Contois' saturation constants
_GROWTH_OXYGEN_LIMIT = 0.02
_FASTEST_PRODUCTION = 0.005
_PRODUCTION_SUGAR_LIMIT = 0.0002
_PRODUCTION_INHIBITION = 0.10  # too much sugar stops production
_PRODUCTION_OXYGEN_LIMIT = 5e-4
_HYDROLYSIS = 0.04  # the rate at which penicillin decays
_CELLS_PER_SUGAR = 0.45  # yields, in g/g
_CELLS_PER_OXYGEN = 0.04
_PENICILLIN_PER_SUGAR = 0.90
_PENICILLIN_PER_OXYGEN = 0.20
_SUGAR_UPKEEP = 0.014  # what a gram of cells uses to stay alive
_OXYGEN_UPKEEP = 0.467
_STARVATION = 1e-6  # starving cells cannot eat sugar that is not there
_FEED_SUGAR = 600
_SATURATED_OXYGEN = 1.16
_TRANSFER_FACTOR = 70  # of oxygen from the air into the broth
_TRANSFER_EXPONENT = 0.4
_EVAPORATION = 2.5e-4  # grows exponentially from freezing to boiling
_EVAPORATION_EXPONENT = 5
_FREEZING = 273  # K
_FREEZING_TO_BOILING = 100
_CO2_OF_GROWTH = 0.143
_CO2_OF_UPKEEP = 4e-7
_CO2_OF_PRODUCTION = 1e-4
_HEAT_OF_GROWTH = 60  # cal/g
_HEAT_OF_UPKEEP = 1.6783e-4
_SPENT_SUGAR = 0.3  # the feed opens when the sugar falls to this
_START = {  # the biomass comes from the recipe
    "substrate": 15.0,
    "oxygen": _SATURATED_OXYGEN,
    "penicillin": 0.0,
    "volume": 100.0,
    "co2": 0.5,
    "heat": 0.0,
}


def _climate(kelvin: float, ph: float) -> float:
    """The factor by which temperature and pH change the rate of growth."""
    rt = _GAS_CONSTANT * kelvin
    births = _GROWTH_FACTOR * math.exp(-_GROWTH_ENERGY / rt)
    deaths = _DEATH_FACTOR * math.exp(-_DEATH_ENERGY / rt)
    acid = 10**-ph
    return (births - deaths) / (1 + _ALKALI_LIMIT / acid + acid / _ACID_LIMIT)


def rates(
    state: Sequence[float],
    feed: float,
    air: float,
    power: float,
    kelvin: float,
    ph: float,
) -> list[float]:
    """Hourly change of biomass, substrate, oxygen, penicillin, volume, CO2 and heat."""
    x, s, c, p, v = (max(value, 0.0) for value in state[:5])  # in that order

    # What a gram of cells does in an hour: its fastest rate, cut by sugar and oxygen.
    growth = _FASTEST_GROWTH * _climate(kelvin, ph)
    growth = growth * s / (_GROWTH_SUGAR_LIMIT * x + s)
    growth = growth * c / (_GROWTH_OXYGEN_LIMIT * x + c)
    inhibition = s * s / _PRODUCTION_INHIBITION
    production = _FASTEST_PRODUCTION * s / (_PRODUCTION_SUGAR_LIMIT + s + inhibition)
    production = production * c**3 / (_PRODUCTION_OXYGEN_LIMIT * x + c**3)
    upkeep = _SUGAR_UPKEEP * s / (_STARVATION + s)
    eating = growth / _CELLS_PER_SUGAR + production / _PENICILLIN_PER_SUGAR + upkeep
    breathing = growth / _CELLS_PER_OXYGEN + production / _PENICILLIN_PER_OXYGEN
    breathing += _OXYGEN_UPKEEP

    # What the vessel does.
    warmth = _EVAPORATION_EXPONENT * (kelvin - _FREEZING) / _FREEZING_TO_BOILING
    filling = feed - _EVAPORATION * v * math.expm1(warmth)
    dilution = filling / v
    transfer = _TRANSFER_FACTOR * math.sqrt(air) * (power / v) ** _TRANSFER_EXPONENT

    new_cells = (growth - dilution) * x
    return [
        new_cells,
        -eating * x + feed * _FEED_SUGAR / v - dilution * s,
        -breathing * x + transfer * (_SATURATED_OXYGEN - c) - dilution * c,
        production * x - (_HYDROLYSIS + dilution) * p,
        filling,
        _CO2_OF_GROWTH * new_cells + _CO2_OF_UPKEEP * x + _CO2_OF_PRODUCTION,
        (_HEAT_OF_GROWTH * new_cells + _HEAT_OF_UPKEEP * x) * v,
    ]


def _batch(
    recipe: np.ndarray, ages: np.ndarray, noise: float, rng: np.random.Generator
) -> pd.DataFrame:
    """The true course of one batch. The feed opens once the first sugar is spent."""
    set_points = recipe[:-1]
    inoculum = recipe[-1]
    shape = (len(set_points), _WAVES)
    speeds = 2 * np.pi / rng.uniform(*_WAVE_HOURS, shape)
    phases = rng.uniform(0, 2 * np.pi, shape)

    def settings(age: float, fed: bool) -> list[float]:
        waves = np.sin(speeds * age + phases).mean(axis=1)
        feed, *rest = (set_points * (1 + noise * _DRIFT * waves)).tolist()
        return [feed if fed else 0.0, *rest]

    def slope(age: float, state: np.ndarray, fed: bool) -> list[float]:
        return rates(state.tolist(), *settings(age, fed))

    def spent(age: float, state: np.ndarray, fed: bool) -> float:
        return state[1] - _SPENT_SUGAR

    spent.terminal = True  # type: ignore[attr-defined]
    solver = {"method": "LSODA", "rtol": 1e-5, "atol": 1e-9, "dense_output": True}
    start = [inoculum, *_START.values()]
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
    """Simulate batches of 400 hours, with a row every 4.

    The columns are `batch`, seven online inputs, and the `lab` values.

    Args:
        recipes: A number of batches with random recipes, or a table with a row a batch
            and any of the columns in `RECIPE`. A setting that is left out takes the
            middle of its range.
        lab: What the laboratory measures, in g/L: "penicillin", "biomass" or
            "substrate".
        noise: The size of the disturbances and of the measurement noise. 0 switches
            both off.
        seed: The same seed gives the same batches.

    Examples:
        >>> simulate_penicillin(2).shape
        (200, 9)
    """
    rng = np.random.default_rng(seed)
    low, high = np.array(list(RECIPE.values())).T
    if not isinstance(recipes, pd.DataFrame):
        require_count("recipes", recipes)
        draws = rng.uniform(low, high, (recipes, len(RECIPE)))
        recipes = pd.DataFrame(draws, columns=list(RECIPE))
    require_count("len(recipes)", len(recipes))
    for name in recipes:
        require_choice("setting", name, RECIPE)
        if not recipes[name].between(*RECIPE[name]).all():
            raise InputError(
                f"A recipe's {name} is missing or outside {RECIPE[name]}: "
                "keep it within that range."
            )
    for name in lab:
        require_choice("lab", name, _LAB)
    if not 0 <= noise <= _MOST_NOISE:
        raise InputError(
            f"noise={noise!r} is not allowed: give a number from 0 to {_MOST_NOISE}."
        )

    middles = dict(zip(RECIPE, (low + high) / 2, strict=True))
    full = recipes.reindex(columns=list(RECIPE)).fillna(middles)
    ages = np.arange(_SAMPLE_HOURS, _HOURS + 1, _SAMPLE_HOURS)
    batches = [_batch(recipe, ages, noise, rng) for recipe in full.to_numpy(float)]
    table = pd.concat(batches, keys=range(1, len(batches) + 1), names=["batch"])
    table = table.reset_index("batch").reset_index(drop=True)
    for name, size in _NOISE.items():
        table[name] += noise * size * rng.normal(size=len(table)) * (table[name] > 0)
    for name in lab:
        table[name] *= 1 + noise * _LAB_NOISE * rng.normal(size=len(table))
    return table[["batch", "age", *_NOISE, *lab]]
